package cloud

import (
	"context"
	"strconv"
	"strings"

	"berth/internal/slice"
)

// Offers is what the cloud has to choose from. A nil list is unknown: not needed in this run, or not readable.
type Offers struct {
	HasRouters, HasFloatingIPs bool
	NoVolumes, NoLoadBalancers error // why there are none to be had

	Flavors            []Flavor
	Images             map[string][]Image // by the name or ID in the input
	Zones, VolumeZones []Zone
	VolumeTypes        []Choice

	OctaviaVersion                                    int // the number after "2."
	Providers, LoadBalancerFlavors, LoadBalancerZones []Choice
}

// A Choice is something that the input can name.
type Choice struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// A Flavor is Nova's.
type Flavor struct {
	Choice
	VCPUs int `json:"vcpus"`
	RAM   int `json:"ram"`
	Disk  int `json:"disk"`
}

// A Zone is Nova's or Cinder's.
type Zone struct {
	Name  string                   `json:"zoneName"`
	State struct{ Available bool } `json:"zoneState"`
}

// load makes a task that fills a list of offers, or leaves it unknown if the cloud forbids it.
func load[T any](into *[]T, e endpoint, key string) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		*into, err = offered[T](ctx, e, key)
		tooOld := e.name == "Octavia" && isGone(err) // the plan checks its version
		if forbidden(err) || tooOld {
			return nil
		}
		return err
	}
}

// octaviaVersion reads the newest version from the root document. If that is hidden, we assume a recent one: a request
// that is too new is refused, and never silently weakened.
func (c *Client) octaviaVersion(ctx context.Context) (int, error) {
	root := *c.octavia
	root.base = strings.TrimSuffix(root.base, "v2.0/lbaas")
	versions, err := offered[Choice](ctx, root.at(), "versions")
	if unavailable(err) {
		return 99, nil
	} else if err != nil {
		return 0, err
	}
	newest := 0
	for _, version := range versions {
		minor, _ := strconv.Atoi(strings.TrimPrefix(version.ID, "v2."))
		newest = max(newest, minor)
	}
	return newest, nil
}

// ControllerProvider picks an Octavia provider for Kubernetes' own load balancers. The list does not say which is the default.
func (o Offers) ControllerProvider() string {
	for _, preferred := range []string{"amphora", "octavia", "amphorav2", OVN} {
		if slice.Find(o.Providers, func(p Choice) bool { return p.Name == preferred }) != nil {
			return preferred
		}
	}
	if len(o.Providers) > 0 {
		return o.Providers[0].Name
	}
	return "octavia" // too old to list providers, and then this is the only name
}
