package ansible_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"sync/atomic"
	"testing"

	"berth/test/harness"
)

const sshd = "/usr/sbin/sshd"

// A standInHost is a real sshd on a floating IP, which is a loopback address on both clouds.
type standInHost struct {
	address  string
	listener *net.TCPListener
	// booting is how many more connections are closed unanswered.
	booting, sessions atomic.Int32
}

// withSSHD describes a cluster whose master is a standInHost.
func (o operator) withSSHD(pairs ...any) *standInHost {
	o.t.Helper()
	ssh, err := exec.LookPath("ssh")
	if _, missing := os.Stat(sshd); err != nil || missing != nil {
		o.t.Skip("needs OpenSSH's client and server")
	}
	if os.Geteuid() == 0 {
		o.must(os.MkdirAll("/run/sshd", 0o755))
	}
	host := &standInHost{address: o.AllocateIPs(1)[0]}
	if !net.ParseIP(host.address).IsLoopback() {
		o.t.Fatalf("%s is not safe to dial", host.address)
	}
	if host.listener, err = net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(host.address)}); err != nil {
		o.t.Skip("needs all of 127.0.0.0/8 on loopback, as Linux has: ", err)
	}
	o.t.Cleanup(func() { _ = host.listener.Close() })
	key := o.path(".ssh/id_ed25519")
	go host.serve(o.WriteFile("sshd_config", fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\n"+
		"PasswordAuthentication no\nKbdInteractiveAuthentication no\n", key, o.WriteFile("authorized_keys", o.read(key+".pub")))))

	// ssh ignores HOME, so a wrapper gives it the test's configuration, for the hop to a jump host too.
	config := o.WriteFile(".ssh/config", fmt.Sprintf("Port %d\nIdentityFile %s\n", host.port(), key))
	o.writeProgram("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n", ssh, config))
	o.Vars["PATH"] = o.path("bin") + ":" + o.Vars["PATH"]
	delete(o.Vars, "ANSIBLE_SSH_EXECUTABLE")

	me, err := user.Current()
	o.must(err)
	o.describe(append([]any{"k8s_master_fips", []string{host.address}, "ssh_user", me.Username, "openstack_wait_for_ssh", true}, pairs...)...)
	o.useStandIn()
	return host
}

func (h *standInHost) port() int { return h.listener.Addr().(*net.TCPAddr).Port }

func (h *standInHost) serve(config string) {
	for {
		connection, err := h.listener.AcceptTCP()
		if err != nil {
			return
		}
		go func() {
			defer connection.Close()
			if h.booting.Add(-1) >= 0 {
				return
			}
			if socket, err := connection.File(); err == nil {
				defer socket.Close()
				h.sessions.Add(1)
				server := exec.Command(sshd, "-i", "-f", config)
				server.Stdin, server.Stdout = socket, socket
				_ = server.Run() // The client reports what goes wrong.
			}
		}()
	}
}

const impatient = "openstack_wait_for_ssh_timeout=3"

func TestWaitsUntilSSHAnswers(t *testing.T) {
	o := newOperator(t, harness.AnyCloud)
	host := o.withSSHD()
	host.booting.Store(2)
	o.play("cluster.yml").changes().says("kubespray's cluster on "+masters[0]).Require(host.sessions.Load() == 1, "one login")

	o.WriteFile("authorized_keys", "")
	o.play("cluster.yml", "-e", impatient).fails(masters[0], "Permission denied", "ssh_user", "public_key_path").neverSays("kubespray's cluster")

	o.must(host.listener.Close())
	o.play("cluster.yml", "-e", impatient).fails(host.address, "Connection refused", "console log")
}

func TestSilenceIsBlamedOnTheFirewall(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe("openstack_wait_for_ssh", true)
	o.Vars["ANSIBLE_SSH_EXECUTABLE"] = o.writeProgram("ssh", "#!/bin/sh\necho 'port 22: Connection timed out' >&2\nexit 255\n")
	o.play("cluster.yml", "-e", impatient).fails(masters[0], "k8s_allowed_remote_ips")

	o.describe("openstack_wait_for_ssh", true, "number_of_bastions", 1, "number_of_k8s_nodes_no_floating_ip", 1)
	o.play("cluster.yml", "-e", impatient).fails("on 1 host(s): demo-bastion-1", "bastion_allowed_remote_ips")
}

func TestWaitsThroughTheJumpHost(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	host := o.withSSHD("number_of_k8s_nodes_no_floating_ip", 1)
	// The worker's fixed address must never be dialled, so the same sshd plays it.
	worker := "inv/host_vars/demo-k8s-node-nf-1.yml"
	o.WriteFile(worker, "ansible_host: "+host.address)
	o.play("cluster.yml").changes().Require(host.sessions.Load() == 3, "logins to the master, to it as jump host, and to the worker")

	// Both hops must take a key that only the command line names, in the wait as in Ansible's own connections.
	o.WriteFile(".ssh/config", fmt.Sprintf("Port %d\nIdentityFile none\n", host.port()))
	key := "--private-key=" + o.WriteFile("my key", o.read(o.path(".ssh/id_ed25519")))
	o.play("cluster.yml", key, "-e", "openstack_wait_for_ssh_timeout=30").changesNothing()
	o.run("ansible", "-i", "inv", "kube_node", key, "-m", "raw", "-a", "true",
		"-e", "ansible_become=false ansible_ssh_args=-oUserKnownHostsFile=/dev/null").succeeds()

	o.WriteFile(worker, "ansible_port: 1\nansible_host: "+host.address)
	o.play("cluster.yml", key, "-e", "openstack_wait_for_ssh_timeout=8").fails("demo-k8s-node-nf-1", "The jump host "+masters[0])
}

func TestWaitTriesNewHostsAndASample(t *testing.T) {
	o := newOperator(t, harness.Simulated)
	o.describe("openstack_wait_for_ssh", true, "number_of_k8s_nodes", 9)
	o.Vars["ANSIBLE_SSH_EXECUTABLE"] = "true"
	o.play("cluster.yml").changes().says("SSH on 10 host(s)")
	o.play("cluster.yml").changesNothing().says("SSH on 2 host(s)")
	o.play("scale.yml", "-e", "number_of_k8s_nodes=12").changes().says("SSH on 4 host(s)")

	o.Delete(harness.Servers, o.Named(harness.Servers, "demo-k8s-node-2").ID())
	o.Vars["ANSIBLE_SSH_EXECUTABLE"] = "false"
	o.play("cluster.yml", "-e", "number_of_k8s_nodes=12", "-e", impatient).fails("on 2 host(s)", "demo-k8s-node-2 (")
}
