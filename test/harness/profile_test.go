package harness

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"berth/contrib/simcloud"
)

// These tests are of what the lab's services do only when they are set up otherwise.

// asUser returns an environment whose client has logged in, so that it meets the profile's quirks as Berth does.
func asUser(t *testing.T, profile simcloud.Profile) *Env {
	t.Helper()
	t.Parallel()
	e := Vendor(t, profile)
	e.token = e.Do(http.MethodPost, simcloud.Identity+"/v3/auth/tokens", Object{"auth": Object{
		"identity": Object{"methods": []string{"password"}, "password": Object{"user": Object{"id": e.Project.UserID, "password": e.Project.Password}}},
		"scope":    Object{"project": Object{"id": e.ProjectID}},
	}}).Header.Get("X-Subject-Token")
	return e
}

func computeLimits(e *Env) Object {
	return e.Must(http.MethodGet, "/compute/v2.1/limits", nil).Obj("limits").Obj("absolute")
}

func TestSoftDelete(t *testing.T) {
	e := asUser(t, simcloud.Profiles["soft-delete"])
	server, volume := bootFromVolume(e)
	e.Delete(Servers, server)
	want(t, "status", e.Get(Servers, server)["status"], "SOFT_DELETED")
	want(t, "listed", len(e.List(Servers)), 0)
	want(t, "listed by status", len(e.Must(http.MethodGet, Servers.Path+"?status=SOFT_DELETED", nil).Objs("servers")), 0)
	want(t, "quota used", computeLimits(e).Int("totalInstancesUsed"), 0)
	want(t, "the port's device", e.One(Ports)["device_id"], server)
	want(t, "the volume", e.Get(Volumes, volume)["status"], "in-use")
	e.Act(server, "restore")
	want(t, "restored", e.One(Servers)["status"], "ACTIVE")

	e.Delete(Servers, server)
	e.Delete(Servers, server)
	want(t, "deleted twice", e.Get(Servers, server)["status"], "SOFT_DELETED")
	e.Act(server, "forceDelete")
	want(t, "gone", e.Get(Servers, server) == nil, true)
	want(t, "the port's device at last", e.One(Ports)["device_id"], "")
	want(t, "quota used at last", computeLimits(e).Int("totalInstancesUsed"), 0)
}

func TestShelvedServersVolumeIsOnlyReserved(t *testing.T) {
	e := asUser(t, simcloud.Profile{})
	server, volume := bootFromVolume(e)
	e.Act(server, "shelve")
	want(t, "status", e.Get(Volumes, volume)["status"], "reserved")
	want(t, "the volume's attachments", len(e.Get(Volumes, volume).Objs("attachments")), 0)
	want(t, "Cinder's attachment", e.One(Attachments)["instance"], server)
	e.Act(server, "unshelve")
	want(t, "status at last", e.Get(Volumes, volume)["status"], "in-use")
}

func TestUnifiedLimits(t *testing.T) {
	e := asUser(t, simcloud.Profiles["unified-limits"])
	want(t, "cores", computeLimits(e)["maxTotalCores"], 0.0)
	want(t, "server", e.AddServer("a", e.AddPort("port", e.AddNetwork("net", "10.0.0.0/24")))["status"], "ACTIVE")
}

func TestStatelessGroups(t *testing.T) {
	e := asUser(t, simcloud.Profiles["stateless-groups"])
	want(t, "by default", e.Create(SecurityGroups, Object{"name": "a"})["stateful"], false)
	want(t, "when asked", e.Create(SecurityGroups, Object{"name": "b", "stateful": true})["stateful"], true)
}

func TestNoTimestamps(t *testing.T) {
	e := asUser(t, simcloud.Profiles["no-timestamps"])
	made := e.Create(SecurityGroups, Object{"name": "a"})
	for _, o := range []Object{made, e.Get(SecurityGroups, made.ID()), e.Named(SecurityGroups, "a"), made.Objs("security_group_rules")[0]} {
		want(t, "created_at", o["created_at"], nil)
		want(t, "updated_at", o["updated_at"], nil)
	}
	want(t, "extension", slices.Contains(extensions(e), "standard-attr-timestamp"), false)
}

func TestNoRouters(t *testing.T) {
	e := asUser(t, simcloud.Profiles["no-routers"])
	want(t, "extension", slices.Contains(extensions(e), "router"), false)
}

func TestOVNVIPPort(t *testing.T) {
	t.Parallel()
	for profile, marked := range map[string]bool{"ovn": false, "ovn-2026": true} {
		e := Vendor(t, simcloud.Profiles[profile])
		lb := e.Create(LoadBalancers, Object{"vip_subnet_id": e.AddNetwork("net", "10.0.0.0/24").ID()})
		port := e.Get(Ports, lb.Str("vip_port_id"))
		want(t, profile+": name", port["name"], "ovn-lb-vip-"+lb.ID())
		want(t, profile+": has a device", port["device_id"] == "lb-"+lb.ID(), marked)
	}
}

func TestLaggingOctavia(t *testing.T) {
	e := asUser(t, simcloud.Profiles["lagging-octavia"])
	lb := e.Create(LoadBalancers, Object{"vip_subnet_id": e.AddNetwork("net", "10.0.0.0/24").ID()})
	want(t, "listed at once", len(e.List(LoadBalancers)), 0)
	e.Sim.Advance(3 * time.Second)
	e.Delete(LoadBalancers, lb.ID())
	want(t, "listed after its deletion", e.One(LoadBalancers)["provisioning_status"], "ACTIVE")
	e.Sim.Advance(3 * time.Second)
	want(t, "listed later", len(e.List(LoadBalancers)), 0)
}
