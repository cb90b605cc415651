// Package ansible_test runs the real ansible-playbook, whichever is first on PATH.
package ansible_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"berth/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// An operator has a checkout, a cloud, and the inventory folder inv in their home.
type operator struct {
	*harness.Env
	t *testing.T
}

// ansibleSlots keeps a high -parallel from starting more Pythons than the machine can serve.
var ansibleSlots = make(chan struct{}, 6)

func newOperator(t *testing.T, cloud func(harness.T) *harness.Env) operator {
	t.Helper()
	t.Parallel()
	ansibleSlots <- struct{}{}
	t.Cleanup(func() { <-ansibleSlots })
	o := operator{cloud(t), t}
	o.must(noteSources())
	o.Vars["ANSIBLE_CONFIG"] = inCheckout("ansible.cfg")
	o.Vars["BERTH_BINARY"] = harness.Binary(t)
	o.Vars["ANSIBLE_COLLECTIONS_PATH"] = o.path("collections")
	o.Vars["ANSIBLE_LOCAL_TEMP"], o.Vars["ANSIBLE_REMOTE_TMP"] = o.path("tmp"), o.path("tmp")
	// A fixed address of a test cloud belongs to somebody else's network, so no test may connect by accident.
	o.Vars["ANSIBLE_SSH_EXECUTABLE"] = "false"
	o.WriteFile("inv/groups.yml", o.read(inCheckout("inventory/sample/groups.yml")))
	return o
}

// noteSources tells go test's cache of the files that only Ansible and make read.
var noteSources = sync.OnceValue(func() error {
	for _, name := range []string{"ansible.cfg", "Makefile", "galaxy.yml", "playbooks", "plugins", "roles", "inventory/sample", "contrib/demo"} {
		if err := filepath.Walk(inCheckout(name), func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
})

func inCheckout(name string) string { return filepath.Join(harness.Root(), name) }

func (o operator) path(name string) string { return filepath.Join(o.Home, name) }

func (o operator) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o operator) read(path string) string {
	o.t.Helper()
	text, err := os.ReadFile(path)
	o.must(err)
	return string(text)
}

func (o operator) writeProgram(name, content string) string {
	o.t.Helper()
	path := o.WriteFile(name, content)
	o.must(os.Chmod(path, 0o700))
	return path
}

// describe writes the group_vars of harness.Cluster with these pairs of name and value.
func (o operator) describe(pairs ...any) {
	variables := harness.Cluster("openstack_cluster_name", "demo", "openstack_wait_for_ssh", false).Without("cluster_name")
	o.WriteFile("inv/group_vars/all/berth.yml", variables.With(pairs...).String())
}

// useStandIn hands over to playbooks that print what kubespray would have been given.
func (o operator) useStandIn() {
	o.Vars["KUBESPRAY_DIR"] = inCheckout("test/ansible/testdata/kubespray")
}

// start runs a program with all of its output on stderr, where it can be read at once.
func (o operator) start(program string, args ...string) *harness.Process {
	o.t.Helper()
	return o.StartProgram("", "sh", append([]string{"-c", `exec "$@" >&2`, "sh", program}, args...)...)
}

func (o operator) run(program string, args ...string) outcome {
	o.t.Helper()
	return outcome{o.start(program, args...).Wait(), o.t}
}

// play runs one of the checkout's playbooks.
func (o operator) play(playbook string, args ...string) outcome {
	o.t.Helper()
	return o.run("ansible-playbook", append([]string{"-i", "inv", inCheckout(playbook)}, args...)...)
}

// inventory gives what Ansible makes of an inventory source.
func (o operator) inventory(source string) harness.Object {
	o.t.Helper()
	listing := o.StartProgram("", "sh", "-c", `ansible-inventory --list -i "$1"`, "sh", source).Wait().Succeeds()
	return listing.Require(!strings.Contains(listing.Stderr, "WARNING"), "no warning").JSON
}

func (o operator) hostVars(host string) harness.Object {
	o.t.Helper()
	return o.inventory("inv").Obj("_meta").Obj("hostvars").Obj(host)
}

func (o operator) hasHostsFile() bool {
	_, err := os.Stat(o.path("inv/hosts.yml"))
	return err == nil
}

func (o operator) wantServers(want ...string) {
	o.t.Helper()
	var names []string
	for _, server := range o.List(harness.Servers) {
		names = append(names, server.Str("name"))
	}
	wantSame(o.t, "the servers", names, want)
}

// wantSame compares two lists in any order.
func wantSame(t *testing.T, what string, have, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(have)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("%s: have %q, want %q", what, have, want)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// An outcome is a finished run of Ansible.
type outcome struct {
	*harness.Result
	t *testing.T
}

// text undoes the line wrapping and quoting, which differ between versions of Ansible.
func (r outcome) text() string {
	return strings.ReplaceAll(strings.Join(strings.Fields(r.Stderr), " "), "''", "'")
}

func (r outcome) says(phrases ...string) outcome {
	r.t.Helper()
	for _, phrase := range phrases {
		r.Require(strings.Contains(r.text(), phrase), "%q in the output", phrase)
	}
	return r
}

func (r outcome) neverSays(phrases ...string) outcome {
	r.t.Helper()
	for _, phrase := range phrases {
		r.Require(!strings.Contains(r.text(), phrase), "no %q in the output", phrase)
	}
	return r
}

func (r outcome) succeeds() outcome {
	r.t.Helper()
	r.Succeeds()
	return r
}

var changedInRecap = regexp.MustCompile(`localhost : ok=\d+ changed=[1-9]`)

func (r outcome) changes() outcome {
	r.t.Helper()
	r.Succeeds().Require(changedInRecap.MatchString(r.text()), "a change in the recap")
	return r
}

func (r outcome) changesNothing() outcome {
	r.t.Helper()
	r.Succeeds().WritesNothing().Require(!changedInRecap.MatchString(r.text()), "no change in the recap")
	return r
}

func (r outcome) fails(phrases ...string) outcome {
	r.t.Helper()
	r.Require(r.Exit > 0, "failure")
	return r.says(phrases...)
}

func (r outcome) refuses(phrases ...string) outcome {
	r.t.Helper()
	r.WritesNothing()
	return r.fails(phrases...)
}
