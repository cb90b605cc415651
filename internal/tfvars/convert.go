// Package tfvars turns the variables of kubespray's Terraform into group_vars that describe the same cluster.
package tfvars

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/go-multierror"

	"berth/internal/spec"
)

// A value is a string, an int, a bool, a list or an object.
type (
	list   = []any
	object = map[string]any
)

// A conversion is one file on its way to YAML.
type conversion struct {
	values   object
	given    []string // the names in the file, in its order
	quoted   []string // those of them whose value is in quotes
	warnings []string
}

// Convert reads a .tfvars or .tfvars.json file. It fails only on what it cannot read: whatever Berth would
// refuse in the result is a warning, as the result is where the user will correct it.
func Convert(filename string, source []byte) (groupVars []byte, warnings []string, err error) {
	c := &conversion{values: object{}}
	if err := c.read(filename, source); err != nil {
		return nil, nil, err
	}
	c.keepMeaning()
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		c.findPlaceholders(name, c.values[name])
	}
	if groupVars, err = c.write(); err != nil {
		return nil, nil, err
	}
	document, err := spec.ParseYAML(groupVars)
	if err != nil {
		return nil, nil, fmt.Errorf("%s gives YAML that Berth cannot read: %w", filename, err)
	}
	_, refusal := spec.Load(document, false)
	for _, problem := range multierror.Append(nil, refusal).Errors {
		c.warn("correct this before running Berth: %v", problem)
	}
	return groupVars, c.warnings, nil
}

func (c *conversion) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// placeholder matches what samples and guides put where a value of the user's belongs.
var placeholder = regexp.MustCompile(`(?i)<.+>|\bx+\.x+\b|\bx{4,}-x{4,}|^(change|replace)[-_ ]?me$|^i-didnt-read-the-docs$`)

func (c *conversion) findPlaceholders(path string, value any) {
	switch value := value.(type) {
	case string:
		if placeholder.MatchString(value) {
			c.warn("%s is %.80q, which looks like a placeholder; put the real value there", path, value)
		}
	case list:
		for i, item := range value {
			c.findPlaceholders(index(path, i), item)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			c.findPlaceholders(member(path, key), value[key])
		}
	}
}

var plainKey = regexp.MustCompile(`^[\w.-]{1,80}$`)

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func member(path, key string) string { return path + "." + printable(key) }

func printable(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return fmt.Sprintf("%.80q", key)
}
