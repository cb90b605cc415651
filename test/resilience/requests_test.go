package resilience

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"berth/test/harness"
)

func TestRunThatChangesNothingMakesAtMost20Requests(t *testing.T) {
	t.Parallel()
	var counts []int
	for _, hosts := range []int{5, 50} {
		e := harness.Simulated(t)
		in := everyKind().With("number_of_bastions", 1, "number_of_k8s_masters", 3, "number_of_k8s_nodes_no_floating_ip", hosts-4, "image_master", "debian-12")
		e.Run(in).Changes()
		r := e.Run(in).ChangesNothing()
		r.Require(len(r.Requests) <= 20, "at most 20 requests with %d hosts, not %d: %v", hosts, len(r.Requests), r.Requests)
		counts = append(counts, len(r.Requests))
	}
	if counts[0] != counts[1] {
		t.Errorf("%d requests with 5 hosts, and %d with 50", counts[0], counts[1])
	}
}

func TestRemarksAttachmentsAndOthersRulesStayWithin20Requests(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	server := e.Run(everyKind()).Changes().Host(master).ID()
	e.Update(harness.Ports, e.Named(harness.Ports, master).ID(), object{"description": "berth/v1 cluster=demo, ask first"})
	e.AttachVolume(server, e.Create(harness.Volumes, object{"size": 1, "metadata": object{"cinder.csi.openstack.org/cluster": "k8s"}}).ID())
	e.Create(harness.Rules, object{"security_group_id": e.Named(harness.SecurityGroups, "demo-k8s").ID(), "direction": "ingress", "protocol": "udp"})
	r := e.Run(everyKind()).ChangesNothing()
	r.Require(len(r.Requests) <= 20, "at most 20 requests, not %d: %v", len(r.Requests), r.Requests)
}

func TestImagesOfTheirOwnCostHostsNoFurtherRequests(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	nodes := object{}
	for i := range 6 {
		name := fmt.Sprint("own-", i)
		nodes[name] = object{"image_id": e.AddImage(name, nil)["name"]}
	}
	in := harness.Cluster("k8s_nodes", nodes)
	e.Run(in).Changes()
	r := e.Run(in).ChangesNothing()
	r.Require(len(r.Matching(harness.Match(`GET .*/images`))) == 1, "one list of images: %v", r.Requests)
}

func TestCrowdedProjectCostsNoFurtherRequests(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	e.Run(everyKind()).Changes()
	alone := len(e.Run(everyKind()).ChangesNothing().Requests)

	const crowd = 1000
	e.SetQuota("instances", -1)
	subnet, image := e.AddNetwork("theirs", "10.8.0.0/16"), e.Named(harness.Images, "debian-12").ID()
	ports := e.Must(http.MethodPost, harness.Ports.Path, object{"ports": slices.Repeat([]object{{"network_id": subnet["network_id"]}}, crowd)})
	for i, port := range ports.Objs("ports") {
		e.Must(http.MethodPost, harness.Servers.Path, object{"server": object{
			"name": fmt.Sprint("theirs-", i), "flavorRef": "1", "imageRef": image, "networks": []object{{"port": port.ID()}},
		}})
	}
	r := e.Run(everyKind()).ChangesNothing()
	r.Require(len(r.Requests) == alone, "%d requests, as in an empty project, not %d", alone, len(r.Requests))
}
