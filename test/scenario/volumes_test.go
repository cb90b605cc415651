package scenario

// Berth deletes a volume only if it made that very one and nothing needs it, and never boots a used disk as a new one.

import (
	"net/http"
	"testing"

	"berth/contrib/simcloud"
	. "berth/test/harness"
)

func workerOnAVolume(pairs ...any) Input {
	return withWorkers(1, "node_root_volume_size_in_gb", 10).With(pairs...)
}

func rootOf(e *Env, host string) string { return rootVolume(e, e.Named(Servers, host)).ID() }

func TestRestoredBackupOfARootVolumeIsTheUsers(t *testing.T) {
	e := anyCloud(t)
	in := workerOnAVolume()
	e.Run(in).Changes()
	restored := e.RestoreBackup(e.AddBackup(rootOf(e, worker1)).ID())
	has(t, restored.Obj("metadata"), Object{"berth": marker, "berth_host": worker1})
	wantUntouched := e.Watch(Volumes, restored)
	e.Run(in).ChangesNothing()

	e.Delete(Servers, e.Named(Servers, worker1).ID())
	converge(t, e, in)
	destroy(t, e, Census{"volumes": 1})
	wantUntouched()
}

func TestVolumeThatOnlyNovaKnowsToBeAttachedIsKept(t *testing.T) {
	e := anyCloud(t)
	in := Cluster("master_root_volume_size_in_gb", 10)
	e.Run(in).Changes()
	e.ResetVolume(rootOf(e, master1))
	e.Run(in).ChangesNothing()
	destroy(t, e, nil)
}

func TestVolumeThatAStrangerRunsFromIsKept(t *testing.T) {
	e := simulated(t)
	e.Run(workerOnAVolume()).Changes()
	old, rescuer := rootOf(e, worker1), e.AddServer("rescue", strangersPort(e))
	snapshot := e.AddSnapshot(old) // so that it outlives its server
	e.Delete(Servers, e.Named(Servers, worker1).ID())
	e.Delete(Snapshots, snapshot.ID())
	e.AttachVolume(rescuer.ID(), old)
	e.ResetVolume(old)
	converge(t, e, workerOnAVolume()).Warns(old, "kept", rescuer.ID())
	e.Run(Absent()).Changes()
	sameSet(t, "volumes", pluck(e.List(Volumes), "id"), old)
}

func TestDiskThatOutlivedItsServerIsNotBootedAgain(t *testing.T) {
	e := anyCloud(t)
	in := workerOnAVolume()
	e.Run(in).Changes()
	old := rootOf(e, worker1)
	snapshot := e.AddSnapshot(old)
	e.Delete(Servers, e.Named(Servers, worker1).ID())
	for _, stale := range e.List(Attachments) {
		e.Delete(Attachments, stale.ID())
	}
	converge(t, e, in).Warns(old, snapshot.ID())
	equal(t, "the old disk is booted", rootOf(e, worker1) == old, false)

	destroy(t, e, Census{"volumes": 1})
	has(t, e.One(Volumes), Object{"id": old})
}

func TestDiskWithTheLastCopyOfTheStateBecomesTheUsers(t *testing.T) {
	e := anyCloud(t)
	in := Cluster("master_root_volume_size_in_gb", 10)
	e.Run(in).Changes()
	old := rootOf(e, master1)
	e.Delete(Servers, e.Named(Servers, master1).ID()) // on these clouds its volume stays
	e.Run(in).Refuses(master1, "replace_hosts")
	converge(t, e, in.With("replace_hosts", master1)).Warns(old, "last copy")
	destroy(t, e, Census{"volumes": 1})
	has(t, e.One(Volumes), Object{"id": old})
}

func TestLostMastersDiskSurvivesWhateverComesNext(t *testing.T) {
	t.Parallel()
	in := withWorkers(1, "master_root_volume_size_in_gb", 10)
	replace := in.With("replace_hosts", master1)
	for name, next := range map[string]func(e *Env, disk string){
		"a worker reads it": func(e *Env, disk string) {
			e.Delete(Attachments, e.One(Attachments).ID())
			e.AttachVolume(e.Named(Servers, worker1).ID(), disk)
		},
		"the first release builds a blank master": func(e *Env, _ string) {
			e.RunV1(in).Changes()
			e.Run(in).Changes()
		},
		"the replacement fails once": func(e *Env, _ string) {
			e.Once(Match("POST .*/servers$"), 1, Answer(http.StatusForbidden))
			e.Run(replace).Fails()
			e.Run(replace).Changes()
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := vendor(t, simcloud.Profiles["lab"])
			e.Run(in).Changes()
			disk := rootOf(e, master1)
			e.Delete(Servers, e.Named(Servers, master1).ID())
			next(e, disk)
			e.Run(Absent()).Changes()
			sameSet(t, "volumes", pluck(e.List(Volumes), "id"), disk)
		})
	}
}

func TestRootVolumeThatWasSetToOutliveItsServerDoes(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(e *Env, server string){
		"nothing":                       func(*Env, string) {},
		"the server is deleted by hand": func(e *Env, server string) { e.Delete(Servers, server) },
		"a destroy cannot hand it over": func(e *Env, _ string) {
			e.Once(Match("PUT .*/volumes/"), 1, Answer(http.StatusBadRequest))
			e.Run(Absent()).Fails()
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := simulated(t)
			server := e.Run(workerOnAVolume()).Changes().Host(worker1).ID()
			root := rootOf(e, worker1)
			e.Sim.Set(server, Object{volumesAttached: []Object{{"id": root, "delete_on_termination": false}}})
			next(e, server)
			e.Run(Absent()).Changes().Warns(root, "yours")
			sameSet(t, "volumes", pluck(e.List(Volumes), "id"), root)
		})
	}
}

func TestSoftDeletedServersAreReplacedAndDestroyed(t *testing.T) {
	e := vendor(t, simcloud.Profile{SoftDelete: true})
	in := workerOnAVolume("master_root_volume_size_in_gb", 10)
	built := converge(t, e, in)
	e.Delete(Servers, built.Host(worker1).ID())
	has(t, converge(t, e, in).Host(worker1), Object{"ip": built.Host(worker1)["ip"]})

	master := built.Host(master1).ID()
	e.Delete(Servers, master)
	e.Run(in).Refuses(master1, "openstack server restore "+master)
	e.Run(in.With("replace_hosts", master1)).Refuses("last copy", "openstack server restore "+master)
	e.Act(master, "restore")
	e.Run(in).ChangesNothing()
	destroy(t, e, nil)
	equal(t, "the master after the destroy", e.Get(Servers, master), Object(nil))
}

func TestDestroyFreesAVolumeThatIsOnlyReserved(t *testing.T) {
	e := anyCloud(t)
	e.Always(Match("POST .*/servers$"), Answer(http.StatusForbidden))
	e.Run(Cluster("master_root_volume_size_in_gb", 10)).Fails()
	e.Heal()
	e.ReserveVolume(e.One(Volumes).ID(), "11111111-1111-4111-8111-111111111111")
	destroy(t, e, nil)
}
