package inventory

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"berth/internal/cloud"
)

// The comments at the top of hosts.yml say which cluster it is of, and where that is. Every later release must read them.

func firstLine(cluster string) string {
	return "# Written by Berth for the cluster " + cluster + ".\n"
}

// header leaves out the cloud's name, which each colleague's clouds.yaml may give differently.
func header(cluster string, scope cloud.Scope) string {
	text := firstLine(cluster)
	for _, line := range []string{
		"Keystone: " + scope.Keystone,
		"Project: " + scope.ProjectName,
		"Project ID: " + scope.ProjectID,
		"Region: " + scope.Region,
	} {
		text += fmt.Sprintf("# %s\n", strings.TrimSpace(line))
	}
	return text + "# Every run replaces this file. Keep your own variables in group_vars and host_vars.\n"
}

func writtenFor(text []byte, cluster string) bool {
	first, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(first) == strings.TrimSpace(firstLine(cluster))
}

var leadingComments = regexp.MustCompile(`^(#.*\n)*`)

func withoutHeader(text []byte) []byte {
	return bytes.TrimPrefix(text, leadingComments.Find(text))
}

// recordedScope reads the header. A file that lacks the project's ID records nothing.
func recordedScope(text []byte) (scope cloud.Scope, recorded bool) {
	values := map[string]string{}
	for line := range strings.Lines(string(leadingComments.Find(text))) {
		key, value, _ := strings.Cut(strings.TrimPrefix(line, "#"), ":")
		values[strings.TrimSpace(key)] = cloud.Printable(value)
	}
	scope = cloud.Scope{
		Keystone:    values["Keystone"],
		ProjectName: values["Project"],
		ProjectID:   values["Project ID"],
		Region:      values["Region"],
	}
	return scope, scope.ProjectID != ""
}
