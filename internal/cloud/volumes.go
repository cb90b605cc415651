package cloud

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"berth/internal/slice"
)

// A Volume is Cinder's.
type Volume struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Status       string            `json:"status"`
	Description  string            `json:"description"`
	Size         int               `json:"size"`
	Metadata     map[string]string `json:"metadata"`
	FromVolume   string            `json:"source_volid"`
	FromSnapshot string            `json:"snapshot_id"`
	Attachments  []struct {
		ServerID string `json:"server_id"`
	} `json:"attachments"`

	Proof Proof `json:"-"`
}

// A Proof is how far a volume is known to be Berth's. The marker alone proves nothing: a restored backup has it too.
type Proof int

const (
	// Foreign is a volume without the marker, or a copy of one of ours.
	Foreign Proof = iota
	// Unproven is a volume of format v1, or a copy of one. Only being the root of our server tells which.
	Unproven
	// Blank is ours, and has never been given to a server.
	Blank
	// Signed is ours, and may have been booted. It holds its own ID, where a copy holds another's.
	Signed
)

func (c *Client) recogniseVolume(v *Volume) {
	signature := v.Metadata[keySignature]
	isCopy := v.FromVolume != "" || v.FromSnapshot != "" || v.Metadata["src_backup_id"] != ""
	description := readMark(v.Description)
	switch {
	case !readMark(v.Metadata[keyMarker]).is(c.cluster, v1):
		v.Proof = Foreign
	case signature == v.ID:
		v.Proof = Signed
	case signature != "" || isCopy:
		v.Proof = Foreign
	case description.is(c.cluster, v2):
		v.Proof = Blank
	default:
		v.Proof = Unproven
	}
}

// Host is the name of the host that the volume was made for.
func (v Volume) Host() string { return v.Metadata[keyHost] }

// Booted tells a volume that a server has run from, and whose deletion Berth has not begun.
func (v Volume) Booted() bool { return v.Metadata[keyBooted] != "" }

// MadeFrom tells whether the volume is what the request would make.
func (v Volume) MadeFrom(r VolumeRequest) bool { return v.Metadata[keyRecipe] == r.recipe() }

// Broken tells whether Cinder has given up on the volume.
func (v Volume) Broken() bool { return strings.HasPrefix(v.Status, "error") }

// MadeByKubernetes tells a persistent volume, which Kubernetes attaches wherever it is needed.
func (v Volume) MadeByKubernetes() bool {
	return v.Metadata["cinder.csi.openstack.org/cluster"] != "" || v.Metadata["kubernetes.io/created-for/pv/name"] != ""
}

// AttachedTo tells whether Cinder says that the server has the volume.
func (v Volume) AttachedTo(serverID string) bool { return slices.Contains(v.ServerIDs(), serverID) }

// ServerIDs lists the servers that Cinder says have the volume.
func (v Volume) ServerIDs() (ids []string) {
	for _, attachment := range v.Attachments {
		ids = append(ids, attachment.ServerID)
	}
	return slice.Set(ids...)
}

// listVolumes lists those that have the cluster's marker, and perhaps others.
func (c *Client) listVolumes(ctx context.Context) ([]Volume, error) {
	return c.readVolumes(ctx, c.cinder.at("volumes", "detail").where("metadata", fmt.Sprintf("{%q: %q}", keyMarker, c.marker())))
}

func (c *Client) readVolumes(ctx context.Context, e endpoint) ([]Volume, error) {
	volumes, err := list[Volume](ctx, e, "volumes")
	for i := range volumes {
		c.recogniseVolume(&volumes[i])
	}
	return volumes, err
}

// getVolume returns nil if the volume is gone.
func (c *Client) getVolume(ctx context.Context, volumeID string) (*Volume, error) {
	volume, err := get[Volume](ctx, c.cinder.at("volumes", volumeID), "volume")
	if isGone(err) {
		return nil, nil
	}
	c.recogniseVolume(&volume)
	return &volume, err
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
		"name": r.Host, "description": c.markerV2(), "size": r.Size, "imageRef": id(r.ImageID),
		"metadata": fields{keyMarker: c.marker(), keyHost: r.Host, keyRecipe: r.recipe()},
	}.with("volume_type", r.Type).with("availability_zone", r.Zone)
	made, err := create(ctx, c.cinder.at("volumes"), "volume", fields{"volume": body}, func(ctx context.Context) (*Volume, error) {
		volumes, err := c.listVolumes(ctx)
		return slice.Find(volumes, func(v Volume) bool {
			return v.Proof == Blank && v.Host() == r.Host && v.MadeFrom(r) && v.Status != "deleting" && len(v.Attachments) == 0
		}), err
	})
	if err == nil {
		c.memory.remember("volumes", made.ID)
	}
	return made, err
}

// SignVolume writes the volume's own ID into it. From then on it can be told from its copies, and is never taken for blank.
func (c *Client) SignVolume(ctx context.Context, volume Volume) error {
	return c.sign(ctx, volume, false)
}

// MarkBooted signs the volume, and says that it holds data.
func (c *Client) MarkBooted(ctx context.Context, volume Volume) error {
	return c.sign(ctx, volume, true)
}

func (c *Client) sign(ctx context.Context, volume Volume, booted bool) error {
	metadata := maps.Clone(volume.Metadata)
	metadata[keySignature] = volume.ID
	if booted {
		metadata[keyBooted] = "1"
	} else {
		delete(metadata, keyBooted)
	}
	description := strings.Replace(volume.Description, c.marker(), c.markerV2(), 1)
	return c.updateVolume(ctx, volume, description, metadata)
}

// DisownVolume takes the marker off, so that the volume is the user's from now on.
func (c *Client) DisownVolume(ctx context.Context, volume Volume) error {
	metadata := maps.Clone(volume.Metadata)
	for _, key := range []string{keyMarker, keyHost, keyRecipe, keySignature, keyBooted} {
		delete(metadata, key)
	}
	err := c.updateVolume(ctx, volume, "The former root volume of "+volume.Host(), metadata)
	if isGone(err) { // Nova was about to delete it
		return nil
	}
	return err
}

// updateVolume replaces the metadata whole, in the same call as the description.
func (c *Client) updateVolume(ctx context.Context, volume Volume, description string, metadata map[string]string) error {
	return c.cinder.at("volumes", volume.ID).put(ctx, fields{"volume": fields{"description": description, "metadata": metadata}})
}

// awaitVolume polls until done, which gets nil once the volume is gone.
func (c *Client) awaitVolume(ctx context.Context, volumeID string, done func(*Volume) (bool, error)) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		volumes, err := c.volumes.fresh(ctx)
		volume := slice.Find(volumes, func(v Volume) bool { return v.ID == volumeID })
		if err == nil && volume == nil { // the list may lag
			volume, err = c.getVolume(ctx, volumeID)
		}
		if err != nil {
			return false, err
		}
		return done(volume)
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
			c.memory.forget(volume.ID)
			return true, nil
		case v.Status == "deleting" || v.Status == "creating" || v.Status == "downloading":
			return false, nil
		case v.Proof != Signed && v.Proof != Blank:
			return false, fmt.Errorf("volume %s has just lost its marker, so it is kept", v.ID)
		case asked && v.Status == "error_deleting" || time.Since(started) > 2*time.Minute:
			return false, fmt.Errorf("volume %s stays %s; run again when that has ended, or ask the cloud's operator to reset it", v.ID, Printable(v.Status))
		case v.Status != "available" && !v.Broken():
			return false, c.dropStaleAttachments(ctx, *v)
		}
		asked = true
		err := c.cinder.at("volumes", v.ID).delete(ctx)
		if err != nil { // Nova, or our own lost request, may have been quicker
			now, lookErr := c.getVolume(ctx, v.ID)
			if lookErr == nil && (now == nil || now.Status == "deleting") {
				return false, nil
			}
		}
		return false, err
	})
}

// An attachment is Cinder's record that a server has a volume, or is about to.
type attachment struct {
	ID       string `json:"id"`
	VolumeID string `json:"volume_id"`
	ServerID string `json:"instance"`
}

func (c *Client) attachments(path ...string) endpoint {
	cinder := *c.cinder
	cinder.headers = map[string]string{"OpenStack-API-Version": "volume 3.27"}
	return cinder.at(append([]string{"attachments"}, path...)...)
}

func (c *Client) listAttachments(ctx context.Context, volumeID string) ([]attachment, error) {
	all, err := list[attachment](ctx, c.attachments().where("volume_id", volumeID), "attachments")
	return slice.Filter(all, func(a attachment) bool { return a.VolumeID == volumeID }), err
}

// dropStaleAttachments frees a volume from servers that are gone. Where Nova has no service token, Cinder does not let
// it do that, and the volume would stay in use for good.
func (c *Client) dropStaleAttachments(ctx context.Context, volume Volume) error {
	attachments, err := c.listAttachments(ctx, volume.ID)
	if err != nil {
		return err
	}
	for _, a := range attachments {
		if a.ServerID == "" { // something other than Nova has it
			continue
		}
		server, err := c.getServer(ctx, a.ServerID)
		if err != nil || server != nil {
			return err
		}
		if volume.Booted() { // once it is free, it would pass for one that somebody has kept on purpose
			if err := c.SignVolume(ctx, volume); err != nil && !isGone(err) {
				return err
			}
		}
		if err := c.attachments(a.ID).delete(ctx); err != nil {
			return err
		}
	}
	return nil
}
