package ansible_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"berth/test/harness"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	// What differs from one cloud and one moment to the next.
	incidental = regexp.MustCompile(`\d+(\.\d+){3}|NO_MONITOR|ONLINE|OFFLINE| `)
)

// The reader follows the README from "On a real cloud" to its end, in a copy of the checkout. TestMakeDemo has the rest.
func TestTheReadmeWorksAsWritten(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	delete(o.Vars, "ANSIBLE_CONFIG")
	delete(o.Vars, "BERTH_BINARY")
	checkout := o.path("berth")
	o.run("sh", "-c", `mkdir berth && cd "$1" && cp -R Makefile ansible.cfg *.yml go.* cmd internal inventory playbooks plugins roles "$2"`,
		"sh", harness.Root(), checkout).succeeds()
	// No guest boots on a test cloud.
	o.WriteFile("berth/inventory/sample/group_vars/all/test.yml", "openstack_wait_for_ssh: false\n")
	supplied := o.AllocateIPs(3)
	ownAddresses := strings.NewReplacer("203.0.113.11", supplied[0], "203.0.113.12", supplied[1], "203.0.113.13", supplied[2])
	shell := func(command string) *harness.Result {
		return o.StartProgram("", "sh", "-c", "cd berth && "+command).Wait()
	}

	_, steps, _ := strings.Cut(o.read(inCheckout("README.md")), "## On a real cloud")
	changes := 0
	for _, block := range fencedBlock.FindAllStringSubmatch(steps, -1) {
		first, rest, _ := strings.Cut(block[2], "\n")
		switch block[1] {
		case "yaml":
			o.must(os.WriteFile(filepath.Join(checkout, strings.TrimPrefix(first, "# ")), []byte(ownAddresses.Replace(rest)), 0o600))
		case "console":
			result := shell(strings.TrimPrefix(first, "$ ")).Succeeds()
			result.Require(incidental.ReplaceAllString(result.Stdout, "") == incidental.ReplaceAllString(rest, ""), "the README's output:\n%s", rest)
		case "sh":
			for command := range strings.Lines(block[2]) {
				if command == "make build\n" { // with the developer's own Go caches
					runMake(t, "-C", checkout, "build")
				} else if len(shell(command).Succeeds().Writes()) > 0 {
					changes++
				}
			}
		}
	}
	if changes != 4 {
		t.Errorf("%d commands changed the cloud, want two creates and two destroys", changes)
	}
	o.WantCensus(harness.Census{harness.FloatingIPs.Name: 3})
}
