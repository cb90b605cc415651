package resilience

import (
	"bytes"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"berth/test/harness"
)

// firstOfEachKind hands the hook the first write of each kind. The function that it returns says whether a kind has come.
func firstOfEachKind(e *env, hook harness.Hook) (came func(kind string) bool) {
	var seen sync.Map
	e.Always(harness.Request.IsWrite, func(x *harness.Exchange) {
		if _, again := seen.LoadOrStore(kindOf(x.Request), true); !again {
			hook(x)
		}
	})
	return func(kind string) bool {
		_, ok := seen.Load(kind)
		return ok
	}
}

func wantFaultsOn(t *testing.T, came func(string) bool, method, kinds string) {
	t.Helper()
	for kind := range strings.FieldsSeq(kinds) {
		if !came(method + " " + kind) {
			t.Errorf("no %s %s came to be broken", method, kind)
		}
	}
}

const (
	createdKinds = `lock network.networks network.subnets network.routers network.security-groups network.security-group-rules
		network.ports network.floatingips compute.os-keypairs compute.os-server-groups compute.servers volume.volumes
		load-balancer.loadbalancers load-balancer.listeners load-balancer.pools load-balancer.healthmonitors`
	deletedKinds = `network.networks network.routers network.security-groups network.ports network.floatingips
		compute.os-keypairs compute.os-server-groups compute.servers load-balancer.loadbalancers`
)

// One run suffers all the losses, which is both harder and cheap enough for the lab.
func TestReplyLostForEveryKindOfResource(t *testing.T) {
	t.Parallel()
	e := harness.AnyCloud(t)
	came := firstOfEachKind(e, harness.LoseReply)
	e.Run(everyKind()).Changes()
	wantFaultsOn(t, came, http.MethodPost, createdKinds)
	e.WantCensus(oneOfEach)
	e.One(harness.Members(e.One(harness.Pools).ID()))
	e.Run(everyKind()).ChangesNothing()

	e.Run(harness.Absent()).Changes()
	wantFaultsOn(t, came, http.MethodDelete, deletedKinds)
	e.WantCensus(nil)
}

func TestServerErrorAfterTheWorkIsDone(t *testing.T) {
	each(t, map[string]int{"500": 500, "502": 502, "503": 503}, func(t *testing.T, status int) {
		e := harness.Simulated(t)
		came := firstOfEachKind(e, func(x *harness.Exchange) {
			x.Commit()
			x.Answer(status)
		})
		e.Run(everyKind()).Changes()
		wantFaultsOn(t, came, http.MethodPost, createdKinds)
		e.WantCensus(oneOfEach)
	})
}

// The cloud sits on a request until Berth has given it up and sent it again, and then carries out both.
func TestTwinOfARepeatedRequestIsRemoved(t *testing.T) {
	withTwinOfEachKind(t, func(e *env) { e.Run(everyKind()).Changes() })
}

func TestConsentCoversTheRemovalOfTheRunsOwnTwin(t *testing.T) {
	withTwinOfEachKind(t, func(e *env) {
		e.Prompt("apply", "--json", "-f", e.WriteFile("cluster.json", everyKind().String())).Answer("yes").Changes()
	})
}

func withTwinOfEachKind(t *testing.T, build func(*env)) {
	kinds := map[string]string{}
	for kind := range strings.FieldsSeq(createdKinds) {
		kinds[kind] = "POST " + kind
	}
	each(t, kinds, func(t *testing.T, kind string) {
		e := harness.Simulated(t)
		var first atomic.Pointer[harness.Exchange]
		e.Always(ofKind(kind), func(x *harness.Exchange) {
			if first.CompareAndSwap(nil, x) {
				x.Answer(http.StatusBadGateway)
			} else if bytes.Equal(x.Body, first.Load().Body) {
				first.Load().Commit()
			}
		})
		build(e)
		e.WantCensus(oneOfEach)
		e.Run(everyKind()).ChangesNothing()
		if server := e.Named(harness.Servers, master); e.Named(harness.Ports, master).Str("device_id") != server.ID() {
			t.Errorf("the server that is left does not have the port: %v", server)
		}
	})
}

func TestUnreadableReplyIsNotAReasonToCreateAgain(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	firstOfEachKind(e, func(x *harness.Exchange) {
		if reply := x.Commit(); x.Method == http.MethodPost {
			x.Reply(reply.Code, reply.Body.String()[:reply.Body.Len()/2])
		}
	})
	e.Run(everyKind()).Changes()
	e.WantCensus(oneOfEach)
}

func TestAttachThatWorkedButWasNotAnswered(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	supplied := e.AllocateIPs(1)
	e.Once(ofKind("PUT network.floatingips"), 1, harness.HangUp)
	r := e.Run(harness.Cluster("k8s_master_fips", supplied)).Changes()
	r.Require(e.Holder(supplied[0]) == master, "the address on the master")
	e.WantCensus(withoutLB)
}

func TestEveryReadFailsOnce(t *testing.T) {
	each(t, map[string]harness.Hook{"503": harness.Answer(503), "hung up": harness.HangUp}, func(t *testing.T, fault harness.Hook) {
		e := harness.Simulated(t)
		var seen sync.Map
		e.Always(func(r harness.Request) bool { return !r.IsWrite() }, func(x *harness.Exchange) {
			if _, again := seen.LoadOrStore(kindOf(x.Request), true); !again {
				fault(x)
			}
		})
		lifeCycle(e, everyKind())
	})
}

// On the lab the next run really waits for the dead one's lease.
func TestKilledHalfWay(t *testing.T) {
	in := everyKind()
	each(t, map[string]input{"run again": in, "destroyed": harness.Absent()}, func(t *testing.T, next input) {
		e := harness.AnyCloud(t)
		e.Once(ofKind("POST compute.servers"), 1, e.KillAfter)
		killed := e.Run(in)
		killed.Require(killed.Killed(), "a kill")
		e.ExpireLock()
		e.Run(next).Changes()
		if next["state"] == "absent" {
			e.WantCensus(nil)
			return
		}
		e.WantCensus(oneOfEach)
		e.Run(in).ChangesNothing()
	})
}

// The next run starts while the cloud is still building what the dead one asked for.
func TestKilledWhileTheCloudIsBusy(t *testing.T) {
	kinds := map[string]string{
		"server": "POST compute.servers", "volume": "POST volume.volumes",
		"load balancer": "POST load-balancer.loadbalancers", "pool": "POST load-balancer.pools",
	}
	each(t, kinds, func(t *testing.T, kind string) {
		for _, next := range []input{everyKind(), harness.Absent()} {
			e := harness.Simulated(t)
			e.Once(ofKind(kind), 1, func(x *harness.Exchange) {
				e.Sim.SetPace(time.Second)
				e.KillAfter(x)
				e.Sim.SetPace(20 * time.Millisecond)
			})
			e.Run(everyKind())
			e.Delete(harness.SecurityGroups, locks(e)[0].ID())
			e.Run(next).Succeeds()
			if next["state"] == "absent" {
				e.WantCensus(nil)
			} else {
				e.WantCensus(oneOfEach)
				e.Run(next).ChangesNothing()
			}
		}
	})
}

// stall keeps every server in BUILD, and calls then once the first has been asked for.
func stall(e *env, then func()) {
	e.Once(ofKind("POST compute.servers"), 1, func(x *harness.Exchange) {
		e.Sim.SetPace(time.Hour)
		x.Commit()
		e.Sim.SetPace(20 * time.Millisecond)
		then()
	})
}

func wantStoppedCleanly(e *env, r *harness.Result, why string) {
	r.Fails(why, "Not done", master)
	done, _, _ := strings.Cut(r.Message(), "Not done")
	r.Require(strings.Contains(done, "network"), "the network among what is done")
	_, notDone, _ := strings.Cut(r.Message(), "Not done")
	r.Require(!strings.Contains(notDone, "create server"), "the server, which was asked for, not among what is not done")
	r.Require(r.JSON.Bool("changed"), "changed: true")
	r.Require(len(locks(e)) == 0, "the lock released")
	e.Sim.Advance(3 * time.Hour)
	e.Heal()
	e.Run(harness.Cluster()).Succeeds()
	e.WantCensus(withoutLB)
}

func TestSignalStopsTheRunAndReleasesTheLock(t *testing.T) {
	each(t, map[string]os.Signal{"Ctrl-C": os.Interrupt, "SIGTERM": syscall.SIGTERM}, func(t *testing.T, signal os.Signal) {
		e := harness.Simulated(t)
		stall(e, func() { e.Signal(signal) })
		wantStoppedCleanly(e, e.Run(harness.Cluster()), "interrupted")
	})
}

func TestTimeoutStopsTheRunAndReleasesTheLock(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	stall(e, func() {})
	wantStoppedCleanly(e, e.Run(harness.Cluster("timeout", 20)), "timeout")
}

func TestStepThatWasBegunIsNotReportedAsNotDone(t *testing.T) {
	faults := map[string]func(*env, *harness.Exchange){
		"refused": func(_ *env, x *harness.Exchange) { x.Answer(http.StatusForbidden) },
		"interrupted": func(e *env, _ *harness.Exchange) {
			<-e.Signal(os.Interrupt)[0].Exited()
		},
	}
	each(t, faults, func(t *testing.T, fault func(*env, *harness.Exchange)) {
		e := harness.Simulated(t)
		e.Once(ofKind("POST network.networks"), 1, func(x *harness.Exchange) {
			x.Commit()
			fault(e, x)
		})
		r := e.Run(harness.Cluster()).Fails("perhaps partly done: create network demo-network")
		e.Named(harness.Networks, "demo-network")
		_, notDone, _ := strings.Cut(r.Message(), "Not done")
		r.Require(strings.Contains(notDone, "create subnet"), "the subnet among what is not done")
		r.Require(!strings.Contains(notDone, "create network"), "the network, which exists, not among them")
	})
}

func TestTimeoutEndsARequestThatIsNeverAnswered(t *testing.T) {
	each(t, map[string]string{"login": "POST /identity", "list": "GET .*/networks$"}, func(t *testing.T, pattern string) {
		e := harness.Simulated(t)
		over := make(chan struct{})
		defer close(over)
		e.Always(harness.Match(pattern), func(*harness.Exchange) { <-over })
		e.Run(harness.Cluster("timeout", 2)).Refuses("timeout")
	})
}

func TestCtrlCWhileTheLockIsBeingTaken(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Once(ofKind("POST lock"), 1, func(*harness.Exchange) {
		e.Signal(os.Interrupt)
		time.Sleep(500 * time.Millisecond) // The signal arrives while the request is under way.
	})
	e.Run(harness.Cluster()).Fails("interrupted")
	e.Drain()
	e.WantCensus(nil)
}
