package scenario

// What is stored in the cloud: older formats, newer ones, and markers that people have edited.

import (
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "berth/test/harness"
)

const marker = "berth/v1 cluster=demo"

var recordV1 = flag.Bool("record-v1", false, "record test/harness/testdata/v1.json again, from the release that stores format v1")

func TestRecordingIsWhatTheFirstReleaseWrites(t *testing.T) {
	e := simulated(t)
	recording := e.RecordV1()
	if *recordV1 {
		equal(t, "saving", os.WriteFile(filepath.Join(Root(), "test/harness/testdata/v1.json"), recording, 0o644), nil)
		return
	}
	replayed := Simulated(t)
	replayed.BuildV1()
	replayed.WantPicture(e.Picture())
}

func TestClusterOfFormatV1OpensWholeAndIsMigrated(t *testing.T) {
	e := anyCloud(t)
	in := e.BuildV1()
	before := e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds()
	equal(t, "hosts", pluck(before.JSON.Objs("hosts"), "name"), list(master1, master2, master3, worker1))
	ruleIDs := pluck(e.List(Rules), "id")

	migrated := converge(t, e, in)
	equal(t, "inventory", inventory(migrated), inventory(before))
	equal(t, "warnings", migrated.JSON.Strs("warnings"), []string{})
	wantNo(t, migrated, `^(POST|PUT|DELETE) /(compute|load-balancer)`)
	sameSet(t, "rules", pluck(e.List(Rules), "id"), ruleIDs...)

	// What was stored before counts as Berth's: its rules go when the input narrows, and its volumes with their hosts.
	converge(t, e, in.With("k8s_allowed_remote_ips", "192.0.2.0/25", "number_of_k8s_nodes_no_floating_ip", 0, "remove_hosts", worker1))
	sameSet(t, "rules", rules(e, "demo-k8s", "ingress"), "IPv4 group", "IPv6 group", "tcp 22-22 192.0.2.0/25")
	equal(t, "volumes", len(e.List(Volumes)), 0)
	destroy(t, e, nil)
}

func TestMigrationWaitsForRoomInTheQuotaOfPorts(t *testing.T) {
	e := simulated(t)
	in := e.BuildV1()
	e.SetQuota("port", len(e.List(Ports))+1)
	e.Run(in).Changes().Warns("quota of ports")
	in = in.With("number_of_k8s_nodes_no_floating_ip", 0, "remove_hosts", worker1)
	e.Run(in).Changes()
	e.SetQuota("port", -1)
	converge(t, e, in)
	converge(t, e, in.With("k8s_allowed_remote_ips", "192.0.2.0/25"))
	equal(t, "notes of three masters and two groups", e.Census()["notes"], 5)
}

func TestRuleOfFormatV1ThatTheInputDoesNotExplainIsReported(t *testing.T) {
	e := simulated(t)
	in := e.BuildV1().With("k8s_allowed_remote_ips", "198.51.100.0/24")
	old := e.One(Rules, "security_group_id", e.Named(SecurityGroups, "demo-k8s").ID(), "protocol", "tcp")
	e.Run(in).Changes().Warns("drift", office, "openstack security group rule delete "+old.ID())
	e.Run(in).ChangesNothing().Warns("drift", old.ID())
}

func TestMasterThatWasLostInFormatV1IsNotRebuiltUnasked(t *testing.T) {
	e := simulated(t)
	in := e.BuildV1()
	e.Delete(Servers, e.Named(Servers, master2).ID())
	e.Run(in).Refuses(master2, "replace_hosts")
	e.Delete(Ports, e.Named(Ports, master2).ID())
	e.Run(in).Refuses(master2, "replace_hosts")
	converge(t, e, in.With("replace_hosts", master2))
}

func TestWorkersOfFormatV1ShowThatTheOnlyMasterHasRun(t *testing.T) {
	e := simulated(t)
	const master = "demo-k8s-master-nf-1"
	in := withWorkers(1, "number_of_k8s_masters_no_floating_ip", 1)
	e.Delete(Servers, e.RunV1(in).Changes().Host(master).ID())
	e.Delete(Ports, e.Named(Ports, master).ID())
	e.Run(in).Refuses(master, "replace_hosts")
}

func TestBackupRestoredInFormatV1IsKept(t *testing.T) {
	e := simulated(t)
	in := e.BuildV1()
	root := e.One(Volumes)
	restored := e.RestoreBackup(e.AddBackup(root.ID()).ID())
	e.Sim.Set(restored.ID(), Object{"metadata": root["metadata"]}) // as where Cinder adds no src_backup_id
	e.Run(in).Changes().Warns(restored.ID(), "kept")
	e.AttachVolume(e.Named(Servers, worker1).ID(), restored.ID())
	e.Run(Absent()).Changes().Warns(restored.ID(), "kept")
	sameSet(t, "volumes", pluck(e.List(Volumes), "id"), restored.ID())
}

func TestFirstReleaseLeavesWhatIsNewAlone(t *testing.T) {
	e := simulated(t)
	in := V1Cluster()
	converge(t, e, in)
	e.RestoreBackup(e.AddBackup(e.One(Volumes).ID()).ID())
	e.RunV1(in).ChangesNothing()
	e.RunV1(Absent()).Refuses("berth:host")

	// What it adds is migrated in turn.
	grown := in.With("number_of_k8s_nodes_no_floating_ip", 2)
	e.RunV1(grown).Changes()
	converge(t, e, grown)
	destroy(t, e, Census{"volumes": 1})
}

// remark changes the description of each resource that has the marker.
func remark(e *Env, kinds []Kind, change func(string) string) {
	for _, kind := range kinds {
		for _, o := range e.List(kind) {
			if description := o.Str("description"); strings.HasPrefix(description, "berth/") {
				e.Update(kind, o.ID(), Object{"description": change(description)})
			}
		}
	}
}

var describedKinds = []Kind{Networks, Subnets, Routers, Ports, SecurityGroups, FloatingIPs, LoadBalancers, Listeners, Pools, Volumes}

func TestNewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	in := balanced("master_root_volume_size_in_gb", 10)
	wantRefusals := func(e *Env) {
		e.Run(in).Refuses("newer format", "upgrade Berth")
		e.Run(Absent()).Refuses("newer format")
	}
	for _, kind := range slices.DeleteFunc(slices.Clone(describedKinds), func(k Kind) bool { return k == Listeners || k == Pools }) {
		t.Run(kind.Name, func(t *testing.T) {
			e := simulated(t)
			e.Run(in).Changes()
			remark(e, []Kind{kind}, func(text string) string { return "berth/v3" + text[len("berth/v1"):] })
			wantRefusals(e)
		})
	}
	t.Run("all", func(t *testing.T) {
		e := simulated(t)
		server := e.Run(in).Changes().Host(master1).ID()
		remark(e, describedKinds, func(text string) string { return strings.Replace(text, "v1", "v2", 1) })
		e.Must(http.MethodPost, Servers.Path+"/"+server+"/metadata", Object{"metadata": Object{"berth": "berth/v2 cluster=demo"}})
		wantRefusals(e)
		e.Command("inventory", "--cluster-name", "demo").Refuses("newer format")
	})
	t.Run("a note of an unknown kind", func(t *testing.T) {
		e := simulated(t)
		e.Run(in).Changes()
		e.Update(Ports, e.One(Ports, "device_owner", NoteOwner).ID(), Object{"name": "berth:mothballed " + master1})
		wantRefusals(e)
	})
}

func TestRemarkAfterAMarkerChangesNothing(t *testing.T) {
	e := anyCloud(t)
	in := withWorkers(1, "node_root_volume_size_in_gb", 10)
	built := converge(t, e, in)
	remark(e, []Kind{Networks, Subnets, Routers, SecurityGroups, FloatingIPs, Volumes}, func(text string) string { return text + ", see the wiki" })
	for _, host := range list(master1, worker1) {
		e.Update(Ports, e.Named(Ports, host).ID(), Object{"description": marker + " (ask before you touch it)"})
	}
	equal(t, "hosts", e.Run(in).ChangesNothing().JSON["hosts"], built.JSON["hosts"])
	equal(t, "inventory", inventory(e.Command("inventory", "--cluster-name", "demo", "--json").Succeeds()), inventory(built))
	e.Delete(Servers, built.Host(worker1).ID())
	has(t, converge(t, e, in).Host(worker1), Object{"ip": built.Host(worker1)["ip"]})
	destroy(t, e, nil)
}

func TestMarkerThatWasMovedOrOverwrittenStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, kind := range []Kind{Ports, SecurityGroups, Subnets, LoadBalancers} {
		t.Run(kind.Name, func(t *testing.T) {
			e := simulated(t)
			e.Run(balanced()).Changes()
			victim := e.List(kind, "description", marker)[0].ID()
			e.Update(kind, victim, Object{"description": "important: " + marker})
			e.Run(balanced()).Refuses(victim, "in front of its marker")
			e.Update(kind, victim, Object{"description": "important"})
			e.Run(balanced()).Refuses(victim, "--description '"+marker+"'")
			e.Update(kind, victim, Object{"description": marker + " important"})
			e.Run(balanced()).ChangesNothing()
		})
	}
}
