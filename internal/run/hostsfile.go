package run

import (
	"fmt"

	"berth/internal/inventory"
	"berth/internal/spec"
)

// findInventories finds the files that tell where the cluster is: the one to write, and those beside the input.
func (r *run) findInventories() (err error) {
	if r.InputPath != "" {
		r.inventories, err = inventory.FilesBeside(r.InputPath, r.want.Name)
	}
	if err != nil || r.want.InventoryFile == "" {
		return err
	}
	r.output = &inventory.File{Path: spec.ExpandHome(r.want.InventoryFile), Cluster: r.want.Name}
	r.inventories = append(r.inventories, *r.output)
	return r.output.Check()
}

// checkLogin refuses a login that an inventory's header shows to be the wrong one.
func (r *run) checkLogin() error {
	for _, file := range r.inventories {
		if err := file.CheckScope(*r.Scope); err != nil {
			return err
		}
	}
	return nil
}

// checkHosts does the same by the first snapshot, for headers that leave it open. It then settles them at once, since
// the run may delete the hosts that are the proof.
func (r *run) checkHosts() error {
	for _, file := range r.inventories {
		if err := file.CheckHosts(*r.Scope, r.Snapshot); err != nil {
			return err
		}
	}
	if !r.DryRun {
		for _, file := range r.inventories {
			_ = file.RecordScope(*r.Scope) // a read-only file is checked by its hosts again next time
		}
	}
	r.inventories = nil
	return nil
}

// checkWritable refuses changes that the inventory could not follow. A run that only plans warns of it.
func (r *run) checkWritable() error {
	if r.output == nil || len(r.Planned) == 0 {
		return nil
	}
	if r.want.Absent && !r.output.Exists() {
		return nil
	}
	err := r.output.CheckWritable()
	if err != nil && r.DryRun {
		r.warn(fmt.Sprintf("these changes would be refused: %v", err))
		return nil
	}
	return err
}

func (r *run) updateInventory() error {
	switch {
	case r.output == nil || r.DryRun:
		return nil
	case r.want.Absent:
		return r.output.Remove()
	}
	return r.output.Write(r.Cluster.Inventory, *r.Scope)
}
