package cloud

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"berth/internal/slice"
)

// A Server is Nova's.
type Server struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Status   string            `json:"status"`
	Project  string            `json:"tenant_id"`
	Created  string            `json:"created"`
	Task     string            `json:"OS-EXT-STS:task_state"`
	Launched json.RawMessage   `json:"OS-SRV-USG:launched_at"`
	Zone     string            `json:"OS-EXT-AZ:availability_zone"`
	Locked   bool              `json:"locked"`
	KeyName  string            `json:"key_name"`
	Metadata map[string]string `json:"metadata"`
	Image    json.RawMessage   `json:"image"` // an object, or "" with a root volume
	Flavor   struct {
		Name string `json:"original_name"`
		Disk int    `json:"disk"`
	} `json:"flavor"`
	Fault   struct{ Message string } `json:"fault"`
	Volumes []struct {
		ID         string `json:"id"`
		GoesWithIt *bool  `json:"delete_on_termination"`
	} `json:"os-extended-volumes:volumes_attached"`
	Addresses map[string][]struct {
		Address string `json:"addr"`
		Type    string `json:"OS-EXT-IPS:type"`
		MAC     string `json:"OS-EXT-IPS-MAC:mac_addr"`
	} `json:"addresses"` // by network, as Nova last heard from Neutron

	Ours     bool `json:"-"`
	Unlisted bool `json:"-"` // renamed or soft-deleted, so that lists by name miss it
}

func (s Server) String() string { return Printable(s.Name) + " (" + s.ID + ")" }

// ImageID is empty for a server with a root volume.
func (s Server) ImageID() string {
	var image struct{ ID string }
	_ = json.Unmarshal(s.Image, &image)
	return image.ID
}

// HasRun is true unless Nova says outright that the server was never launched.
func (s Server) HasRun() bool { return string(s.Launched) != "null" }

// NeverBooted tells a failed build, which holds no data, from a server that broke later.
func (s Server) NeverBooted() bool { return s.Status == "ERROR" && !s.HasRun() }

// Leaving tells whether Nova is deleting the server, or has been asked to.
func (s Server) Leaving() bool {
	return strings.HasSuffix(s.Task, "deleting") || strings.HasSuffix(s.Status, "DELETED")
}

// SoftDeleted tells a deleted server that the cloud keeps for a while, with its port and its volumes.
func (s Server) SoftDeleted() bool { return s.Status == "SOFT_DELETED" }

// HasVolume tells whether Nova says that the server has the volume.
func (s Server) HasVolume(volumeID string) bool {
	for _, volume := range s.Volumes {
		if volume.ID == volumeID {
			return true
		}
	}
	return false
}

// DataVolumeIDs lists the volumes that would outlive the server. A root volume is made to go with it.
func (s Server) DataVolumeIDs() (ids []string) {
	for _, volume := range s.Volumes {
		if volume.GoesWithIt != nil && !*volume.GoesWithIt {
			ids = append(ids, volume.ID)
		}
	}
	return slice.Set(ids...)
}

// MACsApartFrom lists the MAC addresses of the server's ports, apart from the one that has this IP address.
func (s Server) MACsApartFrom(ip string) []string {
	var all, excepted []string
	for _, addresses := range s.Addresses {
		for _, a := range addresses {
			all = append(all, a.MAC)
			if a.Address == ip {
				excepted = append(excepted, a.MAC)
			}
		}
	}
	return slice.Filter(slice.Set(all...), func(mac string) bool { return !slices.Contains(excepted, mac) })
}

func (s Server) floatingAddresses() (floating []string) {
	for _, addresses := range s.Addresses {
		for _, a := range addresses {
			if a.Type == "floating" {
				floating = append(floating, a.Address)
			}
		}
	}
	return floating
}

var keypairFingerprint = regexp.MustCompile(`^berth-.*-([0-9a-f]{12})$`)

// Keys lists the fingerprints of the SSH keys that Berth built the server with. It is empty for an adopted server.
func (s Server) Keys() []string {
	keys := s.Record().Keys
	if found := keypairFingerprint.FindStringSubmatch(s.KeyName); found != nil {
		keys = append(keys, found[1])
	}
	return keys
}

// Cluster is the name of the Berth cluster that the server belongs to, if any.
func (s Server) Cluster() string {
	cluster, _ := Marker(s.Metadata[keyMarker])
	return cluster
}

func (c *Client) recogniseServer(s *Server) {
	s.Ours = s.Project == c.project && readMark(s.Metadata[keyMarker]).is(c.cluster, v1)
}

// listServers lists by the start of the name. Nova cannot filter on metadata, and this way it finds unmarked namesakes too.
func (c *Client) listServers(ctx context.Context, prefix string) ([]Server, error) {
	e := c.nova.at("servers", "detail")
	if prefix != "" {
		e = e.where("name", "^"+prefix)
	}
	servers, err := list[Server](ctx, e, "servers")
	for i := range servers {
		c.recogniseServer(&servers[i])
	}
	slices.SortFunc(servers, func(a, b Server) int { return cmp.Or(cmp.Compare(a.Created, b.Created), cmp.Compare(a.ID, b.ID)) })
	return servers, err
}

// getServer returns nil if the server is gone.
func (c *Client) getServer(ctx context.Context, serverID string) (*Server, error) {
	return c.readServer(ctx, c.nova.at("servers", serverID))
}

func (c *Client) readServer(ctx context.Context, e endpoint) (*Server, error) {
	server, err := get[Server](ctx, e, "server")
	if isGone(err) || server.Status == "DELETED" {
		c.memory.forget(e.path[1])
		return nil, nil
	}
	c.recogniseServer(&server)
	return &server, err
}

// serverIDs is the cheap list: the detailed one makes Nova call Neutron.
func (c *Client) serverIDs(ctx context.Context, status ...string) (map[string]bool, error) {
	e := c.nova.at("servers").where("name", "^"+c.cluster+"-")
	if len(status) > 0 {
		e = e.where("status", status...)
	}
	servers, err := list[struct{ ID string }](ctx, e, "servers")
	ids := map[string]bool{}
	for _, server := range servers {
		ids[server.ID] = true
	}
	return ids, err
}

// A ServerRequest describes a new server.
type ServerRequest struct {
	Record
	FlavorID, PortID, Keypair     string
	VolumeID, Zone, ServerGroupID string // each may be empty
	CloudInit                     string
	ConfigDrive                   bool
}

// CreateServer starts the build, and returns the server's ID.
func (c *Client) CreateServer(ctx context.Context, r ServerRequest) (string, error) {
	server := fields{
		"name": r.Host, "flavorRef": id(r.FlavorID), "key_name": id(r.Keypair), "metadata": c.metadata(r.Record, nil),
		"networks": []fields{{"port": id(r.PortID)}},
	}.with("availability_zone", r.Zone).with("config_drive", r.ConfigDrive).with("user_data", base64.StdEncoding.EncodeToString([]byte(r.CloudInit)))
	if r.VolumeID == "" {
		server["imageRef"] = id(r.Image)
	} else {
		server["block_device_mapping_v2"] = []fields{{
			"uuid": r.VolumeID, "source_type": "volume", "destination_type": "volume", "boot_index": 0, "delete_on_termination": true,
		}}
	}
	body := fields{"server": server}
	if r.ServerGroupID != "" {
		body["os:scheduler_hints"] = fields{"group": r.ServerGroupID}
	}
	made, err := create(ctx, c.nova.at("servers"), "server", body, func(ctx context.Context) (*Server, error) {
		servers, err := c.listServers(ctx, r.Host+"$")
		return slice.Find(servers, func(s Server) bool { return s.Ours && s.Record().Host == r.Host && !s.Leaving() }), err
	})
	if err == nil {
		c.memory.remember("servers", made.ID)
	}
	return made.ID, err
}

// metadata leaves out empty values, except to blank one that is stored.
func (c *Client) metadata(r Record, stored map[string]string) map[string]string {
	metadata := r.Metadata()
	maps.DeleteFunc(metadata, func(key, value string) bool { return value == "" && stored[key] == "" })
	metadata[keyMarker] = c.marker()
	return metadata
}

// StoreRecord writes the record and the marker in one call, and leaves other metadata alone.
func (c *Client) StoreRecord(ctx context.Context, server Server, r Record) error {
	_, err := c.nova.at("servers", server.ID, "metadata").send(ctx, http.MethodPost, fields{"metadata": c.metadata(r, server.Metadata)})
	return err
}

// RenameServer gives a server its name back.
func (c *Client) RenameServer(ctx context.Context, server Server, name string) error {
	return c.nova.at("servers", server.ID).put(ctx, fields{"server": fields{"name": name}})
}

// AttachPort plugs a port into a running server.
func (c *Client) AttachPort(ctx context.Context, server Server, portID string) error {
	body := fields{"interfaceAttachment": fields{"port_id": id(portID)}}
	_, err := create(ctx, c.nova.at("servers", server.ID, "os-interface"), "interfaceAttachment", body, func(ctx context.Context) (*struct{}, error) {
		if port, err := get[Port](ctx, c.neutron.at("ports", portID), "port"); port.DeviceID != server.ID {
			return nil, err
		}
		return &struct{}{}, nil
	})
	return err
}

// A BootFailure is a server that went to ERROR while it was built.
type BootFailure struct{ Server Server }

func (f BootFailure) Error() string {
	return fmt.Sprintf("Nova could not build %s: %s; the next run replaces it", f.Server.ID, Printable(f.Server.Fault.Message))
}

// AwaitBoot waits until the server is built.
func (c *Client) AwaitBoot(ctx context.Context, serverID string) error {
	return poll(ctx, func(ctx context.Context) (bool, error) {
		if building, err := c.building.fresh(ctx); err != nil || building[serverID] {
			return false, err
		}
		if active, err := c.active.fresh(ctx); err != nil || active[serverID] {
			return true, err
		}
		switch server, err := c.getServer(ctx, serverID); {
		case err != nil:
			return false, err
		case server == nil:
			return false, fmt.Errorf("somebody deleted %s while it was being built", serverID)
		case server.Status == "ERROR":
			return false, BootFailure{*server}
		default:
			return server.Status != "BUILD", nil
		}
	})
}

// DeleteServer deletes the server for good, and waits until it is gone.
func (c *Client) DeleteServer(ctx context.Context, server Server) error {
	e := c.nova.at("servers", server.ID)
	if err := mustOwn(Meta{ID: server.ID, Name: server.Name, Ours: server.Ours}); err != nil {
		return err
	}
	if !server.SoftDeleted() {
		if err := e.delete(ctx); err != nil {
			return err
		}
	}
	looks, forced := 0, false
	return poll(ctx, func(ctx context.Context) (bool, error) {
		listed, err := c.listed.fresh(ctx)
		looks++
		// The list cannot show that a deletion has failed, so now and then we ask.
		if err != nil || listed[server.ID] && looks%30 != 0 {
			return false, err
		}
		e.likelyGone = !server.Unlisted && !listed[server.ID]
		now, err := c.readServer(ctx, e)
		switch {
		case err != nil || now == nil:
			return err == nil && !listed[server.ID], err
		case now.SoftDeleted() && !forced: // it would hold its port and its volumes until the cloud reclaims it
			forced = true
			return false, c.forceDelete(ctx, server.ID)
		case now.Status == "ERROR" && now.Task == "":
			return false, fmt.Errorf("the cloud could not delete %s: %s", server.ID, Printable(now.Fault.Message))
		}
		return false, nil
	})
}

func (c *Client) forceDelete(ctx context.Context, serverID string) error {
	return c.nova.at("servers", serverID, "action").remove(ctx, http.MethodPost, fields{"forceDelete": nil})
}
