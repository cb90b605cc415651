package resilience

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"berth/test/harness"
)

// startUnread runs the binary with a redirection, such as "2>unread", into a pipe that is full and that nobody reads.
func startUnread(t *testing.T, e *env, in input, redirection string) *harness.Process {
	t.Helper()
	path := filepath.Join(e.Home, "unread")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	pipe, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Close(pipe) })
	for err == nil {
		_, err = syscall.Write(pipe, make([]byte, 4096))
	}
	return e.StartProgram(in.String(), "sh", "-c", `exec "$0" `+redirection, harness.Binary(t))
}

func awaitExit(t *testing.T, p *harness.Process, patience time.Duration) *harness.Result {
	t.Helper()
	select {
	case <-p.Exited():
	case <-time.After(patience):
		t.Fatalf("the run has not ended after %s", patience)
	}
	return p.Wait()
}

func TestRunStopsThoughNobodyReadsItsOutput(t *testing.T) {
	type stop struct {
		redirection string
		signal      os.Signal // nil to wait for the timeout
	}
	each(t, map[string]stop{
		"stderr, Ctrl-C":  {"2>unread", os.Interrupt},
		"stderr, SIGTERM": {"2>unread", syscall.SIGTERM},
		"stderr, timeout": {"2>unread", nil},
		"stdout, SIGTERM": {">unread", syscall.SIGTERM},
		"stdout, timeout": {">unread", nil},
		"both, Ctrl-C":    {">unread 2>&1", os.Interrupt},
	}, func(t *testing.T, stop stop) {
		e := harness.Simulated(t)
		in, why := harness.Cluster(), "interrupted"
		if stop.signal == nil {
			in, why = in.With("timeout", 20), "timeout"
		}
		stall(e, func() {
			if stop.signal != nil {
				e.Signal(stop.signal)
			}
		})
		r := awaitExit(t, startUnread(t, e, in, stop.redirection), time.Minute).Fails()
		r.Require(len(locks(e)) == 0, "the lock released")
		if stop.redirection == "2>unread" {
			r.Fails(why, "Done")
		}
	})
}

func TestSixHundredHostsAreBuiltThoughNobodyReadsStderr(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	for _, quota := range strings.Fields("instances cores ram port") {
		e.SetQuota(quota, -1)
	}
	in := harness.Cluster("number_of_k8s_nodes_no_floating_ip", 599, "subnet_cidr", "10.0.0.0/22")
	r := awaitExit(t, startUnread(t, e, in, "2>unread"), 4*time.Minute).Changes()
	r.Require(len(r.JSON.Objs("hosts")) == 600, "the whole result")
	r.Require(len(locks(e)) == 0, "the lock released")
}

func TestSlowReaderGetsTheWholeResult(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	in := harness.Cluster("_ansible_check_mode", true)
	p := startUnread(t, e, in, ">unread")
	time.Sleep(5 * time.Second) // longer than a stopped run would wait
	read := e.StartProgram("", "sh", "-c", `head -n 1 unread | tr -d '\000'`).Wait()
	read.Require(read.JSON.Bool("changed"), "the result")
	awaitExit(t, p, time.Minute).Succeeds()
}
