package inventory

import (
	"encoding/json"
	"fmt"
)

// HostVariables gives what an inventory script prints for --host.
func (inv *Inventory) HostVariables(name string) ([]byte, error) {
	for _, host := range inv.hosts {
		if host.key == name {
			return json.MarshalIndent(host.value, "", "  ")
		}
	}
	return nil, fmt.Errorf("the cluster has no host named %q; see berth status", name)
}
