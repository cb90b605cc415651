// Package harness runs the real binary against a cloud, for the scenario suites.
//
// The cloud is simulated, or the lab if BERTH_TEST_LAB is set. Either way a
// test gets an empty project, a clean home directory, and a gate of its own in
// front of the cloud, which logs the binary's requests and can break them.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestSecondRunChangesNothing(t *testing.T) {
//		t.Parallel()
//		e := harness.AnyCloud(t)
//		e.Run(harness.Cluster()).Changes()
//		e.Run(harness.Cluster()).ChangesNothing()
//	}
package harness

import (
	"crypto/ed25519"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"berth/contrib/simcloud"
)

// Names that tests need from the simulated cloud's package, whichever cloud they run on.
type (
	Object   = simcloud.Object
	Request  = simcloud.Request
	Exchange = simcloud.Exchange
	Hook     = simcloud.Hook
)

// T is what the harness needs of a *testing.T or a *rapid.T.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Skip(args ...any)
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Env is one test's project and machine.
type Env struct {
	// Client acts as the project's member, and Admin as the cloud's admin.
	// Their requests do not pass the gate.
	*Client
	Admin *Client
	// Sim is nil on the lab.
	Sim      *simcloud.Cloud
	Gate     *simcloud.Gate
	Endpoint *simcloud.Endpoint
	Project  simcloud.Project
	// Home is the binary's home and working directory. It holds .ssh/id_ed25519,
	// its .pub, and .config/openstack/clouds.yaml with the cloud named test.
	Home string
	// Vars is the binary's whole environment.
	Vars map[string]string

	mu        sync.Mutex
	processes []*Process
}

// OnLab reports whether the suite runs on the lab.
func OnLab() bool { return os.Getenv("BERTH_TEST_LAB") != "" }

// AnyCloud is for a test that runs on both clouds. The simulated one then has the lab's quirks.
func AnyCloud(t T) *Env {
	t.Helper()
	if OnLab() {
		return newLabEnv(t)
	}
	return Vendor(t, simcloud.Profiles["lab"])
}

// Simulated is for a test that the lab cannot run, or is too slow for. There it is skipped.
func Simulated(t T) *Env {
	t.Helper()
	return Vendor(t, simcloud.Profile{})
}

// Vendor is Simulated with a profile, such as one of simcloud.Profiles.
func Vendor(t T, profile simcloud.Profile) *Env {
	t.Helper()
	if OnLab() {
		t.Skip("runs only on the simulated cloud")
	}
	cloud := simcloud.New(profile)
	project, admin := cloud.AddProject("test"), cloud.Admin()
	e := newEnv(t, cloud, profile, project)
	e.Sim = cloud
	e.Client = &Client{t: t, cloud: cloud, token: cloud.Token(project), ProjectID: project.ID}
	e.Admin = &Client{t: t, cloud: cloud, token: cloud.Token(admin), ProjectID: admin.ID}
	return e
}

func newEnv(t T, cloud http.Handler, profile simcloud.Profile, project simcloud.Project) *Env {
	t.Helper()
	home, err := os.MkdirTemp("", "berth-test-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	e := &Env{Client: &Client{t: t}, Gate: &simcloud.Gate{Cloud: cloud}, Project: project, Home: home}
	e.Endpoint, err = simcloud.Listen(e.Gate, profile, home)
	check(t, err)
	t.Cleanup(func() {
		e.Kill()
		check(t, e.Endpoint.Close())
	})
	private, public := sshKey()
	e.WriteFile(".ssh/id_ed25519", private)
	e.WriteFile(".ssh/id_ed25519.pub", public)
	e.Vars = map[string]string{
		"HOME": home, "PATH": os.Getenv("PATH"), "LANG": "C.UTF-8",
		"OS_CLOUD": "test", "OS_CLIENT_CONFIG_FILE": e.WriteClouds(e.Endpoint.CloudEntry(project)),
	}
	return e
}

// WriteFile writes a file below Home and returns its full path.
func (e *Env) WriteFile(name, content string) string {
	e.t.Helper()
	path := filepath.Join(e.Home, name)
	check(e.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(e.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// WriteClouds replaces clouds.yaml with one whose cloud named test is this entry, and returns its path.
func (e *Env) WriteClouds(entry Object) string {
	e.t.Helper()
	return e.WriteFile(".config/openstack/clouds.yaml", Object{"clouds": Object{"test": entry}}.String())
}

// Environ returns Vars in the form that exec.Cmd takes.
func (e *Env) Environ() []string {
	var list []string
	for name, value := range e.Vars {
		list = append(list, name+"="+value)
	}
	return list
}

// Drain returns when the cloud has done all that it was sent. Every program must have ended.
func (e *Env) Drain() {
	e.t.Helper()
	check(e.t, e.Endpoint.Drain())
	e.Gate.AwaitLateCommits()
}

// ExpireLock ends the lease of a killed run's lock. The lab's clock cannot be
// moved, so there the next run waits it out.
func (e *Env) ExpireLock() {
	if e.Sim != nil {
		e.Sim.Advance(30 * time.Second)
	}
}

// SetQuota sets one of the project's limits, under the service's own name for
// it, such as floatingip, instances, gigabytes or load_balancer.
func (e *Env) SetQuota(name string, limit int) {
	e.t.Helper()
	path, body := "/network/v2.0/quotas/", Object{"quota": Object{name: limit}}
	switch name {
	case "instances", "cores", "ram", "key_pairs", "server_groups", "server_group_members":
		path, body = "/compute/v2.1/os-quota-sets/", Object{"quota_set": Object{name: limit, "force": true}}
	case "volumes", "gigabytes":
		path, body = "/volume/v3/{project}/os-quota-sets/", Object{"quota_set": Object{name: limit}}
	case "load_balancer", "listener", "pool", "member", "health_monitor":
		path = "/load-balancer/v2.0/lbaas/quotas/"
	}
	e.Admin.Must(http.MethodPut, path+e.ProjectID, body)
}

// sshKey is the same for all tests of a process, so that their keypairs compare equal.
var sshKey = sync.OnceValues(func() (private, public string) {
	_, key, _ := ed25519.GenerateKey(nil)
	block, _ := ssh.MarshalPrivateKey(key, "")
	signer, _ := ssh.NewSignerFromKey(key)
	return string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
})

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
