package resilience

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"berth/test/harness"
)

// The same cases run every time. For others: go test -run Random -rapid.seed 0 -rapid.checks 500
func init() {
	for name, value := range map[string]string{"seed": "1", "checks": "12", "shrinktime": "10s", "nofailfile": "true"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			panic(err)
		}
	}
}

// A life is one cluster under random edits and damage. Its fields are what the user has written.
type life struct {
	*env
	lookAlikes []string
	supplied   []string

	// hosts maps each host's name to its address: "" for none, "allocated", or a supplied one.
	hosts           map[string]string
	balanced, pairs bool
	clients         string
	// removed are the names that the next run may delete, and servers the IDs that must last.
	removed []string
	lost    []string // masters whose servers were deleted, and that the next run may build again
	servers map[string]string
}

const (
	allocated = "allocated"
	lbName    = "demo-api-loadbalancer"
)

var hostNames = []string{"demo-k8s-a", "demo-k8s-b", "demo-k8s-c", "demo-k8s-node-x", "demo-k8s-node-y", "demo-k8s-node-z"}

func (l *life) input() input {
	masters, nodes := object{}, object{}
	for name, address := range l.hosts {
		host := object{"floating_ip": address != ""}
		if slices.Contains(l.supplied, address) {
			host["reserved_floating_ip"] = address
		}
		if key, worker := strings.CutPrefix(name, "demo-k8s-node-"); worker {
			nodes[key] = host
		} else {
			masters[strings.TrimPrefix(name, "demo-k8s-")] = host
		}
	}
	in := harness.Cluster("k8s_masters", masters, "k8s_nodes", nodes, withLB, l.balanced, "master_allowed_remote_ips", []string{l.clients},
		"node_root_volume_size_in_gb", 10, "node_server_group_policy", "soft-anti-affinity")
	if l.pairs {
		in["k8s_allowed_address_pairs"] = []string{"10.233.0.0/18"}
	}
	described := slices.DeleteFunc(slices.Clone(l.lost), func(name string) bool { _, ok := l.hosts[name]; return !ok })
	return in.With("remove_hosts", l.removed, "replace_hosts", described)
}

// edit changes the input in one way.
func (l *life) edit(t *rapid.T) {
	name := rapid.SampledFrom(hostNames).Draw(t, "host")
	switch rapid.SampledFrom([]string{"set host", "remove host", "load balancer", "firewall"}).Draw(t, "edit") {
	case "set host":
		address := rapid.SampledFrom(append([]string{"", allocated}, l.supplied...)).Draw(t, "address")
		for other, has := range l.hosts {
			if has == address && slices.Contains(l.supplied, address) {
				l.hosts[other] = l.hosts[name] // They swap.
			}
		}
		l.hosts[name] = address
	case "remove host":
		if name != hostNames[0] {
			delete(l.hosts, name)
			l.removed = append(l.removed, name)
		}
	case "load balancer":
		l.balanced, l.removed = !l.balanced, append(l.removed, lbName)
	case "firewall":
		l.clients, l.pairs = rapid.SampledFrom([]string{office, "198.51.100.0/24", everyone[0]}).Draw(t, "clients"), rapid.Bool().Draw(t, "pairs")
	}
	l.removed = slices.DeleteFunc(l.removed, func(name string) bool {
		_, described := l.hosts[name]
		return described || name == lbName && l.balanced
	})
}

// damage deletes or changes one of the cluster's resources, as somebody with the same login could.
func (l *life) damage(t *rapid.T) {
	kinds := []harness.Kind{
		harness.Servers, harness.Ports, harness.FloatingIPs, harness.Rules, harness.Keypairs, harness.ServerGroups, harness.Routers,
		harness.LoadBalancers, harness.Listeners, harness.Pools, harness.Monitors,
	}
	kind := kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")]
	defaultGroup := l.Named(harness.SecurityGroups, "default").ID()
	victims := slices.DeleteFunc(l.List(kind), func(o object) bool {
		return slices.Contains(l.lookAlikes, o.ID()) || slices.Contains(l.lookAlikes, o.Str("security_group_id")) ||
			o.Str("security_group_id") == defaultGroup || kind == harness.Ports && o.Str("description") == ""
	})
	if len(victims) == 0 {
		return
	}
	// IDs are random, so choose by something that a replay sees again.
	key := func(o object) string {
		return fmt.Sprint(o["name"], o["description"], o["direction"], o["protocol"], o["port_range_min"], o["remote_ip_prefix"], o["floating_ip_address"])
	}
	slices.SortFunc(victims, func(a, b object) int { return strings.Compare(key(a), key(b)) })
	victim := victims[rapid.IntRange(0, 20).Draw(t, "victim")%len(victims)]
	mild := rapid.Bool().Draw(t, "mild")
	t.Logf("damage to %s %s, mild: %t", kind.Name, key(victim), mild)
	switch {
	case kind == harness.FloatingIPs && (mild || slices.Contains(l.supplied, victim.Str("floating_ip_address"))):
		l.Update(kind, victim.ID(), object{"port_id": nil})
	case kind == harness.Ports && mild:
		l.Update(kind, victim.ID(), object{"security_groups": []string{}, "allowed_address_pairs": []object{}})
	case kind == harness.Pools && mild:
		l.Must(http.MethodPut, harness.Members(victim.ID()).Path, object{"members": []object{}})
	case kind == harness.Routers: // The cloud refuses while floating IPs need the gateway.
		l.Do(http.MethodPut, kind.Path+"/"+victim.ID(), object{"router": object{"external_gateway_info": object{}}})
	default:
		l.Delete(kind, victim.ID())
		if kind == harness.Servers && !strings.Contains(victim.Str("name"), "node") {
			l.lost = append(l.lost, victim.Str("name"))
		}
		maps.DeleteFunc(l.servers, func(_, id string) bool { return id == victim.ID() })
	}
	l.Settle()
}

// crash kills a run at one of its writes, if it makes that many.
func (l *life) crash(t *rapid.T) {
	left := make(chan struct{}, rapid.IntRange(1, 15).Draw(t, "writes before the kill"))
	l.Always(harness.Request.IsWrite, func(x *harness.Exchange) {
		select {
		case left <- struct{}{}:
		default:
			l.KillAfter(x)
		}
	})
	l.Run(l.input())
	l.Heal()
	l.ExpireLock()
}

// converge runs the input, and checks the cloud against it.
func (l *life) converge(t *rapid.T) {
	r := l.Run(l.input()).Succeeds()
	for _, name := range l.removed {
		delete(l.servers, name)
	}
	l.removed, l.lost = nil, nil
	l.Run(l.input()).ChangesNothing()

	ports := map[string]string{}
	for _, port := range l.List(harness.Ports, "description", "berth/v1 cluster=demo") {
		ports[port.Str("name")] = port.ID()
	}
	r.Require(len(ports) == len(l.hosts), "one port for each host")
	addresses, masters := len(l.supplied)+2, 0 // two are look-alikes
	for name, address := range l.hosts {
		server := l.Named(harness.Servers, name)
		r.Require(l.servers[name] == "" || l.servers[name] == server.ID(), "%s not rebuilt", name)
		r.Require(l.Get(harness.Ports, ports[name]).Str("device_id") == server.ID(), "%s on its port", name)
		l.servers[name] = server.ID()
		has, attached := "", l.List(harness.FloatingIPs, "port_id", ports[name])
		if len(attached) > 0 {
			has = attached[0].Str("floating_ip_address")
		}
		// A supplied address that is no longer listed stays where it is.
		stayed := address == "" && slices.Contains(l.supplied, has) && !slices.Contains(slices.Collect(maps.Values(l.hosts)), has)
		r.Require(has == address || address == allocated && has != "" || stayed, "%s on the address %q, not %q", name, address, has)
		if has != "" && !slices.Contains(l.supplied, has) {
			addresses++
		}
		if !strings.Contains(name, "node") {
			masters++
		}
	}
	if l.balanced {
		addresses++
		r.Require(len(l.List(harness.Members(l.One(harness.Pools).ID()))) == masters, "%d members", masters)
	}
	census := l.Census()
	r.Require(census["servers"] == len(l.hosts)+1 && census["volumes"] == len(l.hosts)-masters+1 && census["floating_ips"] == addresses,
		"no leak, and %d floating IPs:\n%s", addresses, strings.Join(l.Picture(), "\n"))
	for _, address := range l.supplied {
		l.FloatingIP(address)
	}
	wantNoWriteTo(t, l.env, l.lookAlikes)
}

func TestRandomEditsDamageAndCrashesConverge(t *testing.T) {
	t.Parallel()
	if harness.OnLab() {
		t.Skip("runs only on the simulated cloud")
	}
	rapid.Check(t, func(t *rapid.T) {
		l := &life{env: harness.Simulated(t), hosts: map[string]string{hostNames[0]: allocated}, balanced: true, clients: office, servers: map[string]string{}}
		l.lookAlikes, l.supplied = addLookAlikes(l.env), l.AllocateIPs(3)
		empty := l.Picture()
		for range rapid.IntRange(2, 5).Draw(t, "rounds") {
			for range rapid.IntRange(0, 3).Draw(t, "damages") {
				l.damage(t)
			}
			for range rapid.IntRange(0, 4).Draw(t, "edits") {
				l.edit(t)
			}
			if rapid.Bool().Draw(t, "crash") {
				l.crash(t)
			}
			l.converge(t)
		}
		l.damage(t)
		l.Run(harness.Absent()).Changes()
		l.WantPicture(empty)
		for _, address := range l.supplied {
			l.FloatingIP(address)
		}
	})
}
