package cloud

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"berth/internal/slice"
	"berth/internal/spec"
)

// An Image is Glance's.
type Image struct {
	Choice
	Status      string `json:"status"`
	MinDisk     int    `json:"min_disk"`
	MinRAM      int    `json:"min_ram"`
	Size        int64  `json:"size"`
	VirtualSize int64  `json:"virtual_size"`
}

// imagesNamed lists the images with any of the names, and perhaps others, in one request.
func (c *Client) imagesNamed(ctx context.Context, names []string) ([]Image, error) {
	e := c.glance.at("images")
	switch all := strings.Join(names, ""); {
	case len(names) == 1 && !strings.Contains(all, ":"): // Glance takes what precedes a colon for an operator
		e = e.where("name", all)
	case len(all) < 500 && !strings.ContainsAny(all, `"\`): // URLs are limited, and Glance has no escapes
		e = e.where("name", `in:"`+strings.Join(names, `","`)+`"`)
	}
	return offered[Image](ctx, e, "images")
}

// imageWithID returns one image or none. Lists leave out hidden and community images, which can still be booted by ID.
func (c *Client) imageWithID(ctx context.Context, imageID string) ([]Image, error) {
	r, err := c.glance.at("images", strings.ToLower(imageID)).send(ctx, http.MethodGet, nil)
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

// imageNames are needed to see drift, whereas IDs can be compared as they are.
func (o *observer) imageNames(ctx context.Context) error {
	names := imagesOf(o.want.Hosts, false)
	if len(names) == 0 {
		return nil
	}
	images, err := o.c.imagesNamed(ctx, names)
	for _, name := range names {
		o.Images[name] = slice.Filter(images, func(image Image) bool { return image.Name == name })
	}
	return err
}

// imageIDs are needed only to build servers.
func (o *observer) imageIDs(ctx context.Context) (err error) {
	for _, imageID := range imagesOf(o.unbuilt(), true) {
		if o.Images[imageID], err = o.c.imageWithID(ctx, imageID); err != nil {
			return err
		}
	}
	return nil
}

func imagesOf(hosts []spec.Host, byID bool) []string {
	return slice.Filter(slice.Set(slice.Map(hosts, func(h spec.Host) string { return h.Image.Value })...), func(image string) bool { return spec.IsUUID(image) == byID })
}
