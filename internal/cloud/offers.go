package cloud

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"berth/internal/slice"
	"berth/internal/spec"
)

// Offers is what the cloud has to choose from. A nil list is unknown: not needed in this run, or not readable.
type Offers struct {
	HasRouters, HasFloatingIPs, HasVolumes bool
	NoLoadBalancers                        error // why there are none to be had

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

// An Image is Glance's.
type Image struct {
	Choice
	Status      string `json:"status"`
	MinDisk     int    `json:"min_disk"`
	MinRAM      int    `json:"min_ram"`
	Size        int64  `json:"size"`
	VirtualSize int64  `json:"virtual_size"`
}

// A Zone is Nova's or Cinder's.
type Zone struct {
	Name  string                   `json:"zoneName"`
	State struct{ Available bool } `json:"zoneState"`
}

// load makes a task that fills a list of offers.
func load[T any](into *[]T, e endpoint, key string) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		*into, err = offered[T](ctx, e, key)
		return err
	}
}

// findImages looks up the names or IDs that offers lacks.
func (c *Client) findImages(ctx context.Context, offers *Offers, references []string) error {
	found := make([][]Image, len(references))
	var tasks []func(context.Context) error
	for i, reference := range references {
		tasks = append(tasks, func(ctx context.Context) (err error) {
			found[i], err = c.findImage(ctx, reference)
			return err
		})
	}
	err := together(ctx, tasks...)
	for i, reference := range references {
		offers.Images[reference] = found[i]
	}
	return err
}

func (c *Client) findImage(ctx context.Context, reference string) ([]Image, error) {
	if !spec.IsUUID(reference) {
		images, err := offered[Image](ctx, c.glance.at("images").where("name", reference), "images")
		return slice.Filter(images, func(image Image) bool { return image.Name == reference }), err
	}
	// Lists leave out hidden and community images, which can still be booted by ID.
	r, err := c.glance.at("images", strings.ToLower(reference)).send(ctx, http.MethodGet, nil)
	if unavailable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var image Image
	whole, _ := json.Marshal(r.members)
	err = json.Unmarshal(whole, &image)
	return []Image{image}, err
}

// octaviaVersion reads the newest version from the root document. If that is hidden, we assume a recent one: a request
// that is too new is refused, and never silently weakened.
func (c *Client) octaviaVersion(ctx context.Context) (int, error) {
	root := *c.octavia
	root.base = strings.TrimSuffix(root.base, "v2.0/lbaas")
	versions, err := offered[Choice](ctx, root.at(), "versions")
	if versions == nil {
		return 99, err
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
