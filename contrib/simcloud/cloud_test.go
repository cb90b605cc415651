package simcloud_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

// These tests stop the clock to look at states that pass too quickly on either cloud for a scenario to rely on.

const step = time.Hour

type object = simcloud.Object

func slowCloud(t *testing.T) (e *harness.Env, subnet object) {
	t.Parallel()
	e = harness.Simulated(t)
	e.Sim.SetPace(step)
	return e, e.AddNetwork("net", "10.0.0.0/24")
}

func boot(e *harness.Env, port, hints object) string {
	return e.Must(http.MethodPost, harness.Servers.Path, object{"os:scheduler_hints": hints, "server": object{
		"name": "server", "flavorRef": "1", "imageRef": e.Named(harness.Images, "debian-12").ID(), "networks": []object{{"port": port.ID()}},
	}}).Obj("server").ID()
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestPortDoesNotPreventASecondServer(t *testing.T) {
	e, subnet := slowCloud(t)
	port := e.AddPort("port", subnet)
	first, second := boot(e, port, nil), boot(e, port, nil)
	want(t, "status at first", e.Get(harness.Servers, first).Str("status"), "BUILD")
	want(t, "device at first", e.Get(harness.Ports, port.ID()).Str("device_id"), "")
	e.Sim.Advance(2 * step)
	want(t, "first server", e.Get(harness.Servers, first).Str("status"), "ACTIVE")
	want(t, "second server", e.Get(harness.Servers, second).Str("status"), "ERROR")
}

func TestAntiAffinityRunsOutOfHypervisors(t *testing.T) {
	e, subnet := slowCloud(t)
	group := e.Create(harness.ServerGroups, object{"name": "apart", "policies": []string{"anti-affinity"}})
	for range 5 {
		boot(e, e.AddPort("port", subnet), object{"group": group.ID()})
	}
	e.Sim.Advance(2 * step)
	want(t, "servers that run", len(e.List(harness.Servers, "status", "ACTIVE")), 4)
	fault := e.One(harness.Servers, "status", "ERROR").Obj("fault").Str("message")
	want(t, fault, strings.HasPrefix(fault, "No valid host"), true)
}

func TestLoadBalancerTakesOneChangeAtATime(t *testing.T) {
	e, subnet := slowCloud(t)
	id := e.Must(http.MethodPost, harness.LoadBalancers.Path, object{"loadbalancer": object{"vip_subnet_id": subnet.ID()}}).Obj("loadbalancer").ID()
	listen := func(port int) int {
		return e.Do(http.MethodPost, harness.Listeners.Path, object{"listener": object{"loadbalancer_id": id, "protocol": "TCP", "protocol_port": port}}).Status
	}
	want(t, "a change while it is created", listen(1), http.StatusConflict)
	e.Sim.Advance(3 * step)
	want(t, "a change once it is active", listen(1), http.StatusCreated)
	want(t, "a second change", listen(2), http.StatusConflict)
	want(t, "a delete meanwhile", e.Do(http.MethodDelete, harness.LoadBalancers.Path+"/"+id+"?cascade=true", nil).Status, http.StatusConflict)
	e.Sim.Advance(step)
	want(t, "the listener", e.One(harness.Listeners).Str("provisioning_status"), "ACTIVE")

	next := e.Must(http.MethodGet, harness.Listeners.Path+"?protocol=TCP&limit=1", nil).Objs("listeners_links")[0].Str("href")
	want(t, "the filter in "+next, strings.Contains(next, "protocol"), false)
}

func TestBulkCreateIsAllOrNothing(t *testing.T) {
	e, subnet := slowCloud(t)
	port := object{"network_id": subnet["network_id"], "fixed_ips": []object{{"ip_address": "10.0.0.9"}}}
	want(t, "the same address twice", e.Do(http.MethodPost, harness.Ports.Path, object{"ports": []object{port, port}}).Status, http.StatusConflict)
	want(t, "ports left", len(e.List(harness.Ports)), 0)
	e.Create(harness.Ports, port)
}

func TestClockShowsInDateAndTimestamps(t *testing.T) {
	e, _ := slowCloud(t)
	e.Sim.Advance(48 * time.Hour)
	reply := e.Do(http.MethodPost, harness.SecurityGroups.Path, object{"security_group": object{"name": "group"}})
	date, _ := http.ParseTime(reply.Header.Get("Date"))
	updated, _ := time.Parse(time.RFC3339, reply.Body.Obj("security_group").Str("updated_at"))
	tomorrow := time.Now().Add(24 * time.Hour)
	want(t, "Date has moved", date.After(tomorrow), true)
	want(t, "updated_at has moved", updated.After(tomorrow), true)
}
