package resilience

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"berth/test/harness"
)

// pause holds the first write of a kind until resume is called. It closes reached when the write has come.
func pause(e *env, kind string) (reached chan struct{}, resume func()) {
	reached, resumed := make(chan struct{}), make(chan struct{})
	e.Once(ofKind(kind), 1, func(*harness.Exchange) {
		close(reached)
		<-resumed
	})
	return reached, sync.OnceFunc(func() { close(resumed) })
}

func await(t *testing.T, reached chan struct{}, p *harness.Process) {
	t.Helper()
	select {
	case <-reached:
	case <-p.Exited():
		t.Fatalf("the run ended early:\n%s", p.Wait())
	}
}

func TestSecondRunWaitsAndSaysForWhom(t *testing.T) {
	t.Parallel()
	e := harness.AnyCloud(t)
	reached, resume := pause(e, "POST compute.servers")
	defer resume()
	e.Vars["USER"] = "alice"
	first := e.Start(harness.Cluster())
	await(t, reached, first)
	e.Vars["USER"] = "bob"
	second := e.Start(harness.Cluster())
	e.Until("the second run to name the first", func() bool { return strings.Contains(second.Stderr(), "alice") })
	resume()
	first.Wait().Changes()
	waited := second.Wait().Succeeds()
	waited.Require(!waited.JSON.Bool("changed"), "changed: false")
	e.WantCensus(withoutLB)
}

// barrier returns a hook that does the work of n requests before it answers any.
func barrier(n int) harness.Hook {
	var arrived atomic.Int64
	all := make(chan struct{})
	return func(x *harness.Exchange) {
		if x.Commit(); arrived.Add(1) == int64(n) {
			close(all)
		}
		<-all
	}
}

// All runs first see a project with no lock, and then each other's locks.
func TestRunsThatStartTogetherLeaveOneOfEverything(t *testing.T) {
	each(t, map[string]int{"two": 2, "four": 4}, func(t *testing.T, n int) {
		e := harness.Simulated(t)
		looking, locking := barrier(n), barrier(n)
		e.Gate.SetHook(func(x *harness.Exchange) {
			switch kindOf(x.Request) {
			case "GET network.security-groups":
				looking(x)
			case "POST lock":
				locking(x)
			}
		})
		var runs []*harness.Process
		for range n {
			runs = append(runs, e.Start(everyKind()))
		}
		changed := 0
		for _, run := range runs {
			if run.Wait().Succeeds().JSON.Bool("changed") {
				changed++
			}
		}
		if changed != 1 {
			t.Errorf("%d runs report a change, want 1", changed)
		}
		e.WantCensus(oneOfEach)
	})
}

func TestDestroyWaitsForACreate(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	reached, resume := pause(e, "POST network.networks")
	defer resume()
	create := e.Start(everyKind())
	await(t, reached, create)
	destroy := e.Start(harness.Absent())
	e.Until("the destroy to wait", func() bool { return strings.Contains(destroy.Stderr(), "lock") })
	resume()
	create.Wait().Changes()
	destroy.Wait().Changes()
	e.WantCensus(nil)
}

func TestAnotherClustersLockIsNoObstacle(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	reached, resume := pause(e, "POST network.networks")
	defer resume()
	first := e.Start(harness.Cluster())
	await(t, reached, first)
	e.Run(harness.Cluster("cluster_name", "demo-2")).Changes()
	resume()
	first.Wait().Changes()
}

func TestCrashedHolderDelaysTheNextRunBy30SecondsAtMost(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Vars["USER"] = "alice"
	e.Once(ofKind("POST network.subnets"), 1, e.KillAfter)
	e.Run(harness.Cluster())
	e.Vars["USER"] = "bob"
	next := e.Start(harness.Cluster())
	e.Until("the next run to wait", func() bool { return strings.Contains(next.Stderr(), "alice") })
	e.ExpireLock()
	next.Wait().Changes()
	e.WantCensus(withoutLB)
}

func TestLockIsRenewedWhileTheRunLasts(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	renewed := make(chan struct{})
	release := sync.OnceFunc(func() { close(renewed) })
	defer release()
	e.Gate.SetHook(func(x *harness.Exchange) {
		if ofKind("POST compute.servers")(x.Request) {
			<-renewed
		}
	})
	run := e.Start(harness.Cluster())
	e.Until("the lock", func() bool { return len(locks(e)) == 1 })
	taken := locks(e)[0].Str("updated_at")
	e.Until("its renewal", func() bool { return locks(e)[0].Str("updated_at") > taken })
	release()
	run.Wait().Changes()
	e.WantCensus(withoutLB)
}

func TestHolderThatCannotRenewStopsWriting(t *testing.T) {
	ways := map[string]func(*env, *harness.Exchange){
		"lock taken away": func(e *env, x *harness.Exchange) {
			e.Do(http.MethodDelete, x.Path, nil)
		},
		"renewals fail": func(_ *env, x *harness.Exchange) { x.Answer(http.StatusServiceUnavailable) },
	}
	each(t, ways, func(t *testing.T, spoil func(*env, *harness.Exchange)) {
		e := harness.Simulated(t)
		over := make(chan struct{})
		defer close(over)
		e.Gate.SetHook(func(x *harness.Exchange) {
			if isRenewal(x.Request) {
				spoil(e, x)
			} else if ofKind("POST network.subnets")(x.Request) {
				<-over
				x.HangUp()
			}
		})
		r := e.Run(harness.Cluster()).Fails("lock")
		r.Require(len(e.List(harness.Servers)) == 0, "no server")
	})
}

// The cloud answers nothing for a whole lease. Then it answers the writes, and a little later the renewal.
func TestWritesWaitForALateRenewal(t *testing.T) {
	each(t, map[string]bool{"lock still there": true, "lock taken away": false}, func(t *testing.T, kept bool) {
		const lease = 25 * time.Second
		e := harness.Simulated(t)
		writes, renewals := make(chan struct{}), make(chan struct{})
		e.Gate.SetHook(func(x *harness.Exchange) {
			if isRenewal(x.Request) {
				<-renewals
			} else if x.IsWrite() && !namesLock(x.Request) {
				<-writes
			}
		})
		run := e.Start(harness.Cluster())
		e.Until("the lock", func() bool { return len(locks(e)) == 1 })
		time.Sleep(lease)
		if !kept {
			e.Delete(harness.SecurityGroups, locks(e)[0].ID())
		}
		before := len(e.Gate.Log())
		close(writes)
		time.Sleep(time.Second)
		unprotected := slices.ContainsFunc(e.Gate.Log()[before:], harness.Request.IsWrite)
		close(renewals)

		r := run.Wait().Require(!unprotected, "no write between the end of the lease and its renewal")
		if kept {
			r.Changes()
			e.WantCensus(withoutLB)
		} else {
			r.Fails("lock").Require(len(e.List(harness.Subnets)) == 0, "no subnet")
		}
	})
}

func TestOnlyARunWithWorkTakesTheLock(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Run(harness.Absent()).ChangesNothing()
	e.Run(harness.Cluster("_ansible_check_mode", true)).Changes().WritesNothing()
	e.Run(harness.Cluster("image", "no-such-image")).Refuses("no-such-image")
	created := e.Run(harness.Cluster()).Changes()
	created.Require(kindOf(created.Writes()[0]) == "POST lock", "the lock before any other write")
	e.Run(harness.Cluster()).ChangesNothing()
	e.Run(harness.Cluster("subnet_cidr", "10.9.0.0/24")).Refuses("subnet_cidr")
}

func TestRunGoesOnWithAWarningIfPolicyForbidsTheLock(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Always(ofKind("POST lock"), func(x *harness.Exchange) {
		x.Reply(http.StatusForbidden, neutronError("PolicyNotAuthorized", "disallowed by policy"))
	})
	e.Run(harness.Cluster()).Changes().Warns("lock")
	e.WantCensus(withoutLB)
}

func TestLockNeverTakesQuotaThatTheClusterNeeds(t *testing.T) {
	quotas := map[harness.Kind]string{harness.SecurityGroups: "security_group", harness.Rules: "security_group_rule"}
	each(t, map[string]harness.Kind{"groups": harness.SecurityGroups, "rules": harness.Rules}, func(t *testing.T, kind harness.Kind) {
		roomy, tight := harness.Simulated(t), harness.Simulated(t)
		roomy.Run(harness.Cluster()).Changes()
		tight.SetQuota(quotas[kind], len(roomy.List(kind)))
		tight.Run(harness.Cluster()).Changes().Warns("lock")
		tight.WantPicture(roomy.Picture())
	})
}

func TestDestroyWorksWhenEveryQuotaIsFull(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Run(everyKind()).Changes()
	for name := range strings.FieldsSeq(`network subnet port router floatingip security_group security_group_rule
		instances cores ram key_pairs server_groups volumes gigabytes load_balancer`) {
		e.SetQuota(name, 0)
	}
	e.Run(everyKind()).ChangesNothing()
	e.Run(harness.Absent()).Changes()
	e.WantCensus(nil)
}
