package resilience

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

// A stage is a project at the moment before the run under test.
type stage struct {
	*env
	next       input
	empty      harness.Picture // the project without the cluster
	supplied   []string
	lookAlikes []string
}

// phases bring a new project to the moment before a run.
var phases = map[string]func(s *stage, first, second input){
	"create": func(s *stage, first, _ input) { s.next = first },
	"scale": func(s *stage, first, second input) {
		s.Run(first).Changes()
		s.next = second
	},
	"destroy": func(s *stage, first, _ input) {
		s.Run(first).Changes()
		s.next = harness.Absent()
	},
	"no change": func(s *stage, first, _ input) {
		s.Run(first).Changes()
		s.next = first
	},
	"inventory": func(s *stage, first, _ input) {
		s.Run(first).Changes()
		s.next = input{"cluster_name": "demo", "inventory_only": true}
	},
	"migrate": func(s *stage, _, _ input) { s.next = s.BuildV1() },
}

func newStage(t *testing.T, phase string) *stage {
	// With stale attachments the volumes are Berth's to delete, which makes more writes to break.
	s := &stage{env: harness.Vendor(t, simcloud.Profile{StaleAttachments: true})}
	s.lookAlikes, s.supplied = addLookAlikes(s.env), s.AllocateIPs(2)
	s.empty = s.Picture()
	first := harness.Cluster(
		withLB, true, "k8s_master_fips", s.supplied[:1], "master_server_group_policy", "anti-affinity",
		"number_of_k8s_nodes", 1, "node_root_volume_size_in_gb", 10,
	)
	// One master comes, the worker goes, an address moves, and the firewall and the ports change.
	second := first.With(
		"number_of_k8s_masters", 1, "number_of_k8s_masters_no_etcd", 1, "k8s_master_fips", s.supplied[1:],
		"number_of_k8s_nodes", 0, "remove_hosts", []string{"demo-k8s-node-1"},
		"master_allowed_remote_ips", []string{"192.0.2.0/25"}, "k8s_allowed_address_pairs", []string{"10.233.0.0/18"},
	)
	phases[phase](s, first, second)
	return s
}

func (s *stage) wantCloud(t *testing.T, want harness.Picture) {
	t.Helper()
	s.Drain()
	s.WantPicture(want)
	for _, address := range s.supplied {
		s.FloatingIP(address)
	}
	wantNoWriteTo(t, s.env, s.lookAlikes)
}

// A write is the nth request of its kind in a run. Requests of different kinds
// overtake each other, so a position in the whole run would not name the same one twice.
type write struct {
	kind string
	nth  int
}

func writesOf(r *harness.Result) (writes []write) {
	count := map[string]int{}
	for _, request := range r.Writes() {
		if kind := kindOf(request); request.Status < http.StatusBadRequest && !isRenewal(request) {
			count[kind]++
			writes = append(writes, write{kind, count[kind]})
		}
	}
	return writes
}

// passingFaults must be absorbed within the run.
var passingFaults = map[string]harness.Hook{
	"reply lost": harness.LoseReply,
	"429":        harness.Answer(http.StatusTooManyRequests),
	"503":        harness.Answer(http.StatusServiceUnavailable),
}

// creationFaults are further ways to leave the outcome of a POST in doubt.
var creationFaults = map[string]harness.Hook{
	"hung up": harness.HangUp,
	"done late": func(x *harness.Exchange) {
		x.CommitAfter(500 * time.Millisecond)
		x.Answer(http.StatusGatewayTimeout)
	},
}

func TestEveryWriteEveryWay(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"create", "scale", "destroy", "migrate"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			undisturbed := newStage(t, phase)
			writes := writesOf(undisturbed.Run(undisturbed.next).Changes())
			want := undisturbed.Picture()
			t.Logf("%d writes", len(writes))
			for _, w := range writes {
				breakWrite(t, phase, w, want)
			}
		})
	}
}

func breakWrite(t *testing.T, phase string, w write, want harness.Picture) {
	try := func(way string, test func(*testing.T, *stage)) {
		t.Run(fmt.Sprintf("%s %d/%s", w.kind, w.nth, way), func(t *testing.T) {
			t.Parallel()
			test(t, newStage(t, phase))
		})
	}
	absorb := func(faults map[string]harness.Hook) {
		for way, fault := range faults {
			try(way, func(t *testing.T, s *stage) {
				s.Once(ofKind(w.kind), w.nth, fault)
				s.Run(s.next).Changes()
				s.wantCloud(t, want)
			})
		}
	}
	absorb(passingFaults)
	if strings.HasPrefix(w.kind, http.MethodPost) {
		absorb(creationFaults)
	}
	for way, kill := range map[string]func(*env, *harness.Exchange){"killed before": (*env).KillBefore, "killed after": (*env).KillAfter} {
		die := func(s *stage) {
			s.Once(ofKind(w.kind), w.nth, func(x *harness.Exchange) { kill(s.env, x) })
			killed := s.Run(s.next)
			killed.Require(killed.Killed(), "a kill")
			s.Heal()
			s.ExpireLock()
		}
		try(way+", run again", func(t *testing.T, s *stage) {
			die(s)
			s.Run(s.next).Succeeds()
			s.wantCloud(t, want)
		})
		if phase != "destroy" {
			try(way+", destroyed", func(t *testing.T, s *stage) {
				die(s)
				s.Run(harness.Absent()).Succeeds()
				s.wantCloud(t, s.empty)
			})
		}
	}
}

func TestDestroyOfFormatV1KilledAtAnyWriteLeavesNothing(t *testing.T) {
	t.Parallel()
	undisturbed := newStage(t, "migrate")
	for _, w := range writesOf(undisturbed.Run(harness.Absent()).Changes()) {
		t.Run(fmt.Sprintf("%s %d", w.kind, w.nth), func(t *testing.T) {
			t.Parallel()
			s := newStage(t, "migrate")
			s.Once(ofKind(w.kind), w.nth, s.KillAfter)
			s.Run(harness.Absent())
			s.ExpireLock()
			s.Run(harness.Absent()).Succeeds()
			s.wantCloud(t, s.empty)
		})
	}
}
