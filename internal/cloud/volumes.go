package cloud

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"berth/internal/slice"
)

// A Volume is a root volume that Berth made.
type Volume struct {
	ID          string            `json:"id"`
	Status      string            `json:"status"`
	Description string            `json:"description"`
	Size        int               `json:"size"`
	Metadata    map[string]string `json:"metadata"`
	Attachments []struct {
		ID       string `json:"attachment_id"`
		ServerID string `json:"server_id"`
	} `json:"attachments"`
}

const keyRecipe = "berth_recipe"

// Host is the name of the host that the volume was made for.
func (v Volume) Host() string { return v.Metadata[keyHost] }

// MadeFrom tells whether the volume is what the request would make.
func (v Volume) MadeFrom(r VolumeRequest) bool { return v.Metadata[keyRecipe] == r.recipe() }

// Broken tells whether Cinder has given up on the volume.
func (v Volume) Broken() bool { return strings.HasPrefix(v.Status, "error") }

func (c *Client) listVolumes(ctx context.Context) ([]Volume, error) {
	if c.cinder == nil {
		return nil, nil
	}
	filter := fmt.Sprintf("{%q: %q}", keyMarker, c.marker())
	volumes, err := list[Volume](ctx, c.cinder.at("volumes", "detail").where("metadata", filter), "volumes")
	// A copy of a root volume can inherit its metadata, but not its description.
	return slice.Filter(volumes, func(v Volume) bool { return v.Metadata[keyMarker] == c.marker() && v.Description == c.marker() }), err
}

// A VolumeRequest describes a root volume. Berth makes it itself: one that Nova makes has no marker, and must be ready in
// three minutes.
type VolumeRequest struct {
	Host, ImageID, Type, Zone string
	Size                      int
}

func (r VolumeRequest) recipe() string {
	return fmt.Sprintf("%.250s", fmt.Sprint(r.ImageID, " ", r.Size, " ", r.Zone, " ", r.Type))
}

// CreateVolume starts making the volume.
func (c *Client) CreateVolume(ctx context.Context, r VolumeRequest) (Volume, error) {
	body := fields{
		"name": r.Host, "description": c.marker(), "size": r.Size, "imageRef": id(r.ImageID),
		"metadata": fields{keyMarker: c.marker(), keyHost: r.Host, keyRecipe: r.recipe()},
	}.with("volume_type", r.Type).with("availability_zone", r.Zone)
	return create(ctx, c.cinder.at("volumes"), "volume", fields{"volume": body}, func(ctx context.Context) (*Volume, error) {
		volumes, err := c.listVolumes(ctx)
		return slice.Find(volumes, func(v Volume) bool { return v.Host() == r.Host && v.Status != "deleting" && len(v.Attachments) == 0 }), err
	})
}

// awaitVolume polls until done, which gets nil once the volume is gone.
func (c *Client) awaitVolume(ctx context.Context, volumeID string, done func(*Volume) (bool, error)) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		volumes, err := c.volumes.fresh(ctx)
		if err != nil {
			return false, err
		}
		return done(slice.Find(volumes, func(v Volume) bool { return v.ID == volumeID }))
	})
}

// AwaitVolume waits until a server can boot from the volume.
func (c *Client) AwaitVolume(ctx context.Context, volumeID string) error {
	return c.awaitVolume(ctx, volumeID, func(v *Volume) (bool, error) {
		if v == nil || v.Broken() {
			return false, fmt.Errorf("the cloud could not make volume %s (see `openstack volume message list`); the next run replaces it", volumeID)
		}
		return v.Status == "available", nil
	})
}

// DeleteVolume sees to it that the volume goes. Nova deletes it with its server, but does not promise to.
func (c *Client) DeleteVolume(ctx context.Context, volume Volume) error {
	started, asked := time.Now(), false
	return c.awaitVolume(ctx, volume.ID, func(v *Volume) (bool, error) {
		switch {
		case v == nil:
			return true, nil
		case v.Status == "deleting" || v.Status == "creating" || v.Status == "downloading":
			return false, nil
		case asked && v.Status == "error_deleting" || time.Since(started) > 2*time.Minute:
			return false, fmt.Errorf("volume %s stays %s; ask the cloud's operator to reset its state, and run again", v.ID, Printable(v.Status))
		case v.Status != "available" && !v.Broken():
			return false, c.dropStaleAttachments(ctx, *v)
		}
		asked = true
		err := c.cinder.at("volumes", v.ID).delete(ctx)
		if err != nil { // Nova, or our own lost request, may have been quicker
			now, lookErr := get[Volume](ctx, c.cinder.at("volumes", v.ID), "volume")
			if isGone(lookErr) || now.Status == "deleting" {
				return false, nil
			}
		}
		return false, err
	})
}

// dropStaleAttachments frees a volume from servers that are gone. Where Nova has no service token, Cinder does not let
// it do that, and the volume would stay in use for good.
func (c *Client) dropStaleAttachments(ctx context.Context, v Volume) error {
	cinder := *c.cinder
	cinder.headers = map[string]string{"OpenStack-API-Version": "volume 3.27"}
	for _, attachment := range v.Attachments {
		server, err := c.getServer(ctx, attachment.ServerID)
		if err == nil && server == nil {
			err = cinder.at("attachments", attachment.ID).delete(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// AttachedTo tells whether the server has the volume.
func (v Volume) AttachedTo(serverID string) bool { return slices.Contains(v.ServerIDs(), serverID) }

// ServerIDs lists the servers that have the volume.
func (v Volume) ServerIDs() (ids []string) {
	for _, attachment := range v.Attachments {
		ids = append(ids, attachment.ServerID)
	}
	return slice.Set(ids...)
}
