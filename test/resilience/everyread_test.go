package resilience

import (
	"fmt"
	"net/http"
	"regexp"
	"sync/atomic"
	"testing"

	"berth/test/harness"
)

// readKindOf names a read in a way that is the same from run to run, such as "GET network.ports by ID".
func readKindOf(r harness.Request) string {
	kind := kindOf(r)
	if endsInID.MatchString(r.Path) {
		kind += " by ID"
	}
	for _, filter := range []string{"description", "device_owner", "device_id", "name", "security_groups", "fixed_ips", "status", "offset"} {
		if r.Query.Has(filter) {
			kind += " " + filter
		}
	}
	return kind
}

var endsInID = regexp.MustCompile(`/[0-9a-f-]{36}$`)

// readsOf counts a run's reads by kind.
func readsOf(r *harness.Result) map[string]int {
	count := map[string]int{}
	for _, request := range r.Matching(harness.Match("^GET ")) {
		count[readKindOf(request)]++
	}
	return count
}

// looksInARun is how often a run that changes something reads the cloud. A read that comes more often is a poll, whose
// repeats are all alike and whose number varies.
const looksInARun = 3

// A run whose read is refused must either fail, or end as if it had not been. Another run must then finish its work.
func TestEveryReadEveryWay(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"no change", "inventory", "scale", "destroy"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			undisturbed := newStage(t, phase)
			whole := undisturbed.Run(undisturbed.next).Succeeds()
			want := outcome{undisturbed.Picture(), undisturbed.portrayInventory(whole)}
			for kind, count := range readsOf(whole) {
				for nth := 1; nth <= min(count, looksInARun); nth++ {
					breakRead(t, phase, kind, nth, want)
				}
			}
		})
	}
}

type outcome struct {
	cloud     harness.Picture
	inventory string
}

func breakRead(t *testing.T, phase, kind string, nth int, want outcome) {
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		for duration, forGood := range map[string]bool{"once": false, "for good": true} {
			t.Run(fmt.Sprintf("%s %d/%d %s", kind, nth, status, duration), func(t *testing.T) {
				t.Parallel()
				s := newStage(t, phase)
				var seen atomic.Int64
				s.Always(func(r harness.Request) bool { return r.Method == http.MethodGet && readKindOf(r) == kind }, func(x *harness.Exchange) {
					if n := int(seen.Add(1)); n == nth || forGood && n > nth {
						proxyPage(status)(x)
					}
				})
				r := s.Run(s.next)
				s.Heal()
				if r.Exit != 0 {
					r.Fails().Require(forGood, "one refusal to be absorbed")
					s.Settle()
					r = s.Run(s.next).Succeeds()
				}
				s.wantCloud(t, want.cloud)
				r.Require(s.portrayInventory(r) == want.inventory, "the inventory %s, not %s", want.inventory, s.portrayInventory(r))
			})
		}
	}
}

var address = regexp.MustCompile(`\d+(\.\d+){3}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// portrayInventory names each address after the port that has it, since two projects choose different ones.
func (s *stage) portrayInventory(r *harness.Result) string {
	names := map[string]string{}
	for _, port := range s.List(harness.Ports) {
		name := address.ReplaceAllString(port.Str("name"), "ID")
		for _, fixed := range port.Objs("fixed_ips") {
			names[fixed.Str("ip_address")] = "address of " + name
		}
		for _, floating := range s.List(harness.FloatingIPs, "port_id", port.ID()) {
			names[floating.Str("floating_ip_address")] = "floating IP of " + name
		}
	}
	return address.ReplaceAllStringFunc(r.JSON.Obj("inventory").String(), func(text string) string { return "<" + names[text] + ">" })
}
