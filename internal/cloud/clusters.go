package cloud

import (
	"context"

	"berth/internal/slice"
)

// Clusters returns the names of the project's clusters, sorted. Every host has a port, and a cluster that is only begun
// or almost destroyed has a network or a security group, so Neutron knows of them all.
func (c *Client) Clusters(ctx context.Context) ([]string, error) {
	var names []string
	for _, collection := range []string{"networks", "security-groups", "ports"} {
		resources, err := listMarked[Meta](ctx, c.neutron.at(collection).where("project_id", c.project))
		if err != nil {
			return nil, err
		}
		for _, resource := range resources {
			name, _ := Marker(resource.Description)
			if resource.Project == c.project {
				names = append(names, Printable(name))
			}
		}
	}
	return slice.Set(names...), nil
}
