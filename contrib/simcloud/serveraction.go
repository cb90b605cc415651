package simcloud

import (
	"maps"
	"strings"
)

// statusOf gives the status that Nova shows for each vm_state.
var statusOf = map[string]string{
	"active": "ACTIVE", "error": "ERROR", "stopped": "SHUTOFF", "paused": "PAUSED", "suspended": "SUSPENDED",
	"shelved_offloaded": "SHELVED_OFFLOADED", "resized": "VERIFY_RESIZE", "soft-delete": "SOFT_DELETED",
}

// A transition is an action that takes a server from one of some states, by way of a task, to another.
type transition struct {
	from     string // separated by spaces
	task, to string
	effect   func(c *Cloud, server Object)
}

var transitions = map[string]transition{
	"os-stop":  {from: "active error", task: "powering-off", to: "stopped"},
	"os-start": {from: "stopped", task: "powering-on", to: "active"},
	"pause":    {from: "active", task: "pausing", to: "paused"},
	"unpause":  {from: "paused", task: "unpausing", to: "active"},
	"suspend":  {from: "active", task: "suspending", to: "suspended"},
	"resume":   {from: "suspended", task: "resuming", to: "active"},
	"shelve":   {from: "active stopped paused suspended", task: "shelving", to: "shelved_offloaded", effect: (*Cloud).offload},
	"unshelve": {from: "shelved_offloaded", task: "unshelving", to: "active", effect: (*Cloud).reload},
	"restore":  {from: "soft-delete", task: "restoring", to: "active", effect: (*Cloud).enroll},
}

func (c *Cloud) actOnServer(r *request) (int, any) {
	switch action := unknownKey(r.body); action {
	case "lock", "unlock":
		c.findServer(r)["locked"] = action == "lock"
	case "forceDelete":
		c.destroyServer(c.findServerTo(r, action))
	case "resize":
		c.resize(r)
	case "confirmResize":
		server := c.findServerTo(r, action, "resized")
		c.after(1, func() { c.enter(server, server.Str("_beforeResize")) })
		return 204, nil
	case "os-resetState":
		if !r.admin {
			panic(refuse(403, "Policy doesn't allow os_compute_api:os-admin-actions:reset_state to be performed."))
		}
		c.enter(c.findServer(r), r.wrapped(action).Str("state"))
	default:
		t, known := transitions[action]
		if !known {
			panic(refuse(400, "There is no such action: %s", action))
		}
		c.begin(c.findServerTo(r, strings.TrimPrefix(action, "os-"), strings.Fields(t.from)...), t)
	}
	return 202, nil
}

// begin starts a transition. A later task, such as a delete, cancels it.
func (c *Cloud) begin(server Object, t transition) {
	c.change(server, Object{taskState: t.task})
	c.after(1, func() {
		if server[taskState] != t.task {
			return
		}
		if t.effect != nil {
			t.effect(c, server)
		}
		c.enter(server, t.to)
	})
}

func (c *Cloud) enter(server Object, state string) {
	c.change(server, Object{"status": statusOf[state], vmState: state, taskState: nil})
	delete(server, "fault")
}

// offload takes a server off its hypervisor. It keeps its ports and volumes.
func (c *Cloud) offload(server Object) {
	server["_placement"] = server.public("hostId", zoneKey)
	maps.Copy(server, Object{"hostId": "", zoneKey: ""})
	c.disconnectVolumes(server)
}

func (c *Cloud) reload(server Object) {
	maps.Copy(server, server.Obj("_placement"))
	c.connectVolumes(server)
}

func (c *Cloud) resize(r *request) {
	server := c.findServerTo(r, "resize", "active", "stopped")
	flavor := c.findFlavor(r.wrapped("resize").Str("flavorRef"), 400)
	if flavor.ID() == server["_flavor"] {
		panic(refuse(400, "When resizing, instances must change flavor!"))
	}
	server["_beforeResize"] = server[vmState]
	server["status"] = "RESIZE"
	c.begin(server, transition{task: "resize_prep", to: "resized", effect: func(c *Cloud, server Object) {
		c.charge(server, -1)
		setFlavor(server, flavor)
		c.charge(server, +1)
	}})
}

func setFlavor(server, flavor Object) {
	server["_flavor"] = flavor.ID()
	server["flavor"] = Object{
		"original_name": flavor["name"], "vcpus": flavor["vcpus"], "ram": flavor["ram"], "disk": flavor["disk"],
		"ephemeral": 0, "swap": 0, "extra_specs": Object{},
	}
}

func isSoftDeleted(server Object) bool { return server[vmState] == "soft-delete" }

func (c *Cloud) deleteServer(r *request) (int, any) {
	server := c.findServerTo(r, "delete")
	hasRun := server["OS-SRV-USG:launched_at"] != nil
	// Only a hypervisor can keep a server for later, and a shelved one has none.
	canBeKept := c.profile.SoftDelete && hasRun && server["hostId"] != ""
	switch {
	case !canBeKept:
		c.destroyServer(server)
	case !isSoftDeleted(server) && server[taskState] != "deleting":
		c.begin(server, transition{task: "soft-deleting", to: "soft-delete", effect: (*Cloud).withdraw})
	}
	return 204, nil
}

func (c *Cloud) destroyServer(server Object) {
	if server[taskState] == "deleting" {
		return
	}
	c.change(server, Object{taskState: "deleting"})
	c.after(1, func() {
		c.unbind(c.ports.where("device_id", server.ID()))
		c.releaseVolumes(server)
		c.servers.remove(server.ID())
		if !isSoftDeleted(server) {
			c.withdraw(server)
		}
	})
}

// enroll counts a server against its project's quota, and as a member of its group.
func (c *Cloud) enroll(server Object) {
	c.charge(server, +1)
	if group := c.serverGroups.byID[server.Str("_group")]; group != nil {
		group["members"] = append(group.Strs("members"), server.ID())
	}
}

func (c *Cloud) withdraw(server Object) {
	c.charge(server, -1)
	if group := c.serverGroups.byID[server.Str("_group")]; group != nil {
		group["members"] = without(group.Strs("members"), server.ID())
	}
}
