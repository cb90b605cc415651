package resilience

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"berth/test/harness"
)

func neutronError(kind, message string) string {
	return object{"NeutronError": object{"type": kind, "message": message, "detail": ""}}.String()
}

func TestPermanentErrorIsReportedAndNeverRetried(t *testing.T) {
	const reason, requestID = "the operator says no", "req-0f0e0d0c"
	nova := object{"forbidden": object{"code": 403, "message": reason}}.String()
	cinder := object{"overLimit": object{"code": 413, "message": reason}}.String()
	octavia := object{"faultcode": "Client", "faultstring": reason, "debuginfo": nil}.String()
	type refusal struct {
		kind     string
		status   int
		body     string
		resource string
	}
	each(t, map[string]refusal{
		"bad request":    {"POST network.subnets", 400, neutronError("InvalidInput", reason), "subnet"},
		"policy":         {"POST network.routers", 403, neutronError("PolicyNotAuthorized", reason), "demo-router"},
		"over quota":     {"POST network.floatingips", 409, neutronError("OverQuota", reason), master},
		"pool exhausted": {"POST network.floatingips", 409, neutronError("IpAddressGenerationFailure", reason), master},
		"Nova's quota":   {"POST compute.servers", 403, nova, "server " + master},
		"Cinder's quota": {"POST volume.volumes", 413, cinder, "volume " + master},
		"unsupported":    {"POST load-balancer.pools", 501, octavia, "pool"},
		"proxy's page":   {"POST load-balancer.loadbalancers", 403, "<html><body><h1>" + reason + "</h1></body></html>", "load balancer"},
	}, func(t *testing.T, c refusal) {
		e := harness.Simulated(t)
		e.Always(ofKind(c.kind), func(x *harness.Exchange) { x.Reply(c.status, c.body).Set("X-Openstack-Request-Id", requestID) })
		r := e.Run(everyKind()).Fails(reason, requestID)
		problem, _, _ := strings.Cut(r.Message(), reason)
		r.Require(strings.Contains(problem, c.resource), "%q before the reason", c.resource)
		r.Require(len(r.Matching(ofKind(c.kind))) == 1, "one attempt")
		r.Require(len(locks(e)) == 0, "the lock released")

		e.Heal()
		e.Run(everyKind()).Changes()
		e.WantCensus(oneOfEach)
	})
}

func TestGlancesReasonIsPlainText(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	body := object{"code": "400 Bad Request", "title": "Bad Request", "message": "Not today.<br /><br />\n\n\n"}.String()
	e.Always(harness.Match(`GET .*/images`), func(x *harness.Exchange) { x.Reply(http.StatusBadRequest, body).Set("X-Openstack-Request-Id", "req-1") })
	e.Run(everyKind()).Refuses("Glance answered 400: Not today. (request req-1)")
}

func TestFailureSkipsOnlyWhatDependsOnIt(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Always(ofKind("POST load-balancer.loadbalancers"), harness.Answer(http.StatusForbidden))
	r := e.Run(everyKind()).Fails("Done", "Not done")
	r.Require(e.Named(harness.Servers, master).Str("status") == "ACTIVE", "the master built all the same")
}

func TestRetriesEnd(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Always(harness.Match("GET .*/floatingips$"), harness.Answer(http.StatusServiceUnavailable))
	e.Run(harness.Cluster()).Refuses("Neutron", "503")
}

// A list that fails must never read as an empty one, which would mean "build it again".
func TestUnreadableListStopsTheRun(t *testing.T) {
	each(t, map[string]string{"null": "null", "another object": `{"status": "ok"}`, "null list": `{"servers": null}`}, func(t *testing.T, body string) {
		e := harness.Simulated(t)
		e.Run(harness.Cluster()).Changes()
		e.Always(harness.Match("GET .*/servers/detail$"), func(x *harness.Exchange) { x.Reply(http.StatusOK, body) })
		e.Run(harness.Cluster()).WritesNothing()
	})
}

func TestServerInAnUnreachableCellIsNotBuiltAgain(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Run(harness.Cluster()).Changes()
	e.Always(harness.Match("GET .*/servers(/detail)?$"), func(x *harness.Exchange) { x.Reply(http.StatusOK, `{"servers": []}`) })
	e.Run(harness.Cluster()).WritesNothing()
}

func TestThrottling(t *testing.T) {
	headers := map[string]string{"no Retry-After": "", "seconds": "1", "a date": "Thu, 01 Jan 1970 00:00:00 GMT", "nonsense": "soon"}
	each(t, headers, func(t *testing.T, retryAfter string) {
		e := harness.Simulated(t)
		var count atomic.Int64
		e.Gate.SetHook(func(x *harness.Exchange) {
			if count.Add(1)%7 != 1 {
				return
			}
			if header := x.Reply(http.StatusTooManyRequests, "slow down"); retryAfter != "" {
				header.Set("Retry-After", retryAfter)
			}
		})
		lifeCycle(e, everyKind())
	})
}

func TestRuleThatSomebodyElseJustAdded(t *testing.T) {
	t.Parallel()
	quiet, raced := harness.Simulated(t), harness.Simulated(t)
	quiet.Run(harness.Cluster()).Changes()
	raced.Once(ofKind("POST network.security-group-rules"), 1, func(x *harness.Exchange) {
		raced.Do(http.MethodPost, harness.Rules.Path, object{"security_group_rule": sent(x.Request)[0]})
	})
	r := raced.Run(harness.Cluster()).Changes()
	r.Require(len(r.Matching(func(r harness.Request) bool { return r.Status == http.StatusConflict })) > 0, "the cloud to have refused the rule")
	raced.WantPicture(quiet.Picture())
}

func TestAddressTakenByAnotherAfterThePlanIsNotStolenBack(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	subnet := e.AddNetwork("theirs", "10.8.0.0/24")
	e.AddRouter("theirs", subnet)
	port, supplied := e.AddPort("theirs", subnet), e.AllocateIPs(1)
	path := harness.FloatingIPs.Path + "/" + e.FloatingIP(supplied[0]).ID()
	e.Once(ofKind("PUT network.floatingips"), 1, func(*harness.Exchange) {
		e.Do(http.MethodPut, path, object{"floatingip": object{"port_id": port.ID()}})
	})
	r := e.Run(harness.Cluster("k8s_master_fips", supplied)).Fails(supplied[0])
	r.Require(e.Holder(supplied[0]) == "theirs", "the address to stay where it is")
}
