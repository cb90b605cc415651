package scenario

import (
	"slices"
	"strings"
	"testing"

	. "berth/test/harness"
)

func controlPlane(floatingIPs int) Census {
	return Census{
		"networks": 1, "subnets": 1, "routers": 1, "security_groups": 2, "keypairs": 1, "servers": 3, "notes": 3, "floating_ips": floatingIPs,
		"ports":          5, // the masters', the router's and the VIP's
		"load_balancers": 1, "listeners": 1, "pools": 1, "monitors": 1,
	}
}

func TestThreeMastersOnSuppliedAddresses(t *testing.T) {
	e := anyCloud(t)
	supplied := e.AllocateIPs(4)
	in := Cluster("k8s_master_fips", supplied[:3], lb+"enabled", true, lb+"public_ip", supplied[3])
	e.Run(in.With("_ansible_check_mode", true)).Changes().WritesNothing()

	built := converge(t, e, in)
	wantNo(t, built, `POST .*/floatingips$`)
	e.WantCensus(controlPlane(4))
	equal(t, "holders", holders(e, supplied[:3]...), list(master1, master2, master3))
	equal(t, "k8s_master_fips", built.JSON.Strs("k8s_master_fips"), supplied[:3])
	wantMembers(t, e, master1, master2, master3)
	api := e.One(LoadBalancers)
	has(t, e.FloatingIP(supplied[3]), Object{"port_id": api["vip_port_id"]})
	has(t, built.JSON.Obj("loadbalancer"), Object{"id": api.ID(), "provider": "amphora", "vip": api["vip_address"], "floating_ip": supplied[3], "port": 6443})
	has(t, built.Host(master2), Object{"id": e.Named(Servers, master2).ID(), "ip": fixedIP(e.Named(Ports, master2)), "floating_ip": supplied[1]})

	has(t, inventory(built).Obj("vars"), Object{
		"loadbalancer_apiserver": Object{"address": supplied[3], "port": 6443}, "apiserver_loadbalancer_domain_name": api["vip_address"],
	})
	sameSet(t, "certificate names", certificateNames(built), append(slices.Clone(supplied), api.Str("vip_address"))...)
	e.Run(in.With("_ansible_check_mode", true)).ChangesNothing()

	destroy(t, e, Census{"floating_ips": 4})
	equal(t, "holders", holders(e, supplied...), list("", "", "", ""))
	e.Run(Absent()).ChangesNothing()
}

func TestThreeMastersOnAllocatedAddressesThenTwo(t *testing.T) {
	e := anyCloud(t)
	in := Cluster("number_of_k8s_masters", 3, lb+"enabled", true)
	built := converge(t, e, in)
	e.WantCensus(controlPlane(4))
	allocated := built.JSON.Strs("k8s_master_fips")
	equal(t, "holders", holders(e, allocated...), list(master1, master2, master3))
	wantMembers(t, e, master1, master2, master3)

	two := in.With("number_of_k8s_masters", 2)
	e.Run(two).Refuses(master3, "remove_hosts")
	two = two.With("remove_hosts", list(master3))
	planned := e.Run(two.With("_ansible_check_mode", true, "_ansible_diff", true)).Changes().WritesNothing()
	contains(t, "the plan", planned.JSON.Obj("diff").Str("prepared"), "- server "+master3)

	shrunk := converge(t, e, two).Warns(master3, "etcd")
	wantOrder(t, shrunk, `^(PUT|DELETE) .*/members`, `DELETE .*/servers/`)
	wantMembers(t, e, master1, master2)
	equal(t, "hosts", shrunk.JSON.Objs("hosts"), built.JSON.Objs("hosts")[:2])
	sameSet(t, "addresses", addresses(e), allocated[0], allocated[1], built.JSON.Obj("loadbalancer").Str("floating_ip"))
	destroy(t, e, nil)
}

func TestUnusableAddressesAreRefusedBeforeAnyWrite(t *testing.T) {
	e := anyCloud(t)
	supplied := e.AllocateIPs(2)
	free, busy, unknown := supplied[0], supplied[1], "203.0.113.9"
	stranger := strangersPort(e)
	e.AddServer("management", stranger)
	attach(e, busy, stranger)

	e.Run(Cluster("k8s_master_fips", list(free, free))).Refuses(free, "twice", "k8s_master_fips")
	e.Run(Cluster("k8s_master_fips", list(unknown))).Refuses(unknown, "k8s_master_fips", "project")
	e.Run(Cluster("k8s_master_fips", list(busy))).Refuses(busy, master1, stranger.ID())
	e.Run(Cluster("k8s_master_fips", list(free, unknown, busy))).Refuses(unknown, busy)
}

func TestCleanProjectGivesNoFailedRequestAndNoEmptyID(t *testing.T) {
	e := simulated(t)
	built := e.Run(Cluster("number_of_k8s_masters", 3, lb+"enabled", true)).Changes()
	equal(t, "warnings", built.JSON.Strs("warnings"), []string{})
	for _, request := range built.Requests {
		built.Require(request.Status < 400, "no refusal of %s", request)
	}
	for _, request := range slices.Concat(built.Requests, e.Run(Absent()).Changes().Requests) {
		built.Require(!strings.Contains(request.Path, "//") && (!request.IsWrite() || !strings.HasSuffix(request.Path, "/")), "no empty ID in %s", request)
		built.Require(!strings.Contains(string(request.Body), `_id":""`), "no empty ID in %s", request.Body)
		for filter := range request.Query {
			built.Require(request.Query.Get(filter) != "", "no empty filter in %s", request)
		}
	}
}
