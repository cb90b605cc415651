package cloud

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"berth/internal/spec"
)

// Everything in this file is stored in users' clouds, so every later release must still read it.

const markerPrefix = "berth/v1 cluster="

// marker is the description of the cluster's Neutron and Octavia resources, and a metadata value of its servers and volumes.
func (c *Client) marker() string { return markerPrefix + c.cluster }

// slotMarker is a floating IP's description. It has no name, and must find its way back to a recreated owner.
func (c *Client) slotMarker(owner string) string { return c.marker() + " slot=" + owner }

// Marker reads a description. Both results are empty unless Berth wrote it.
func Marker(description string) (cluster, slot string) {
	if rest, ok := strings.CutPrefix(description, markerPrefix); ok {
		cluster, slot, _ = strings.Cut(rest, " slot=")
	}
	return cluster, slot
}

// serverGroupPrefix starts the names of the cluster's server groups, which can carry nothing else.
func (c *Client) serverGroupPrefix() string { return "berth:" + c.cluster + ":" }

// keypairPrefix starts the names of its keypairs, which belong to a user and so are seen from all of that user's projects.
func (c *Client) keypairPrefix() string {
	return fmt.Sprintf("berth-%s-%s-", strings.ReplaceAll(c.cluster, ".", "_"), c.project) // Nova refuses dots
}

const lockPrefix = "berth-lock:"

// Keys of server and volume metadata.
const (
	keyMarker = "berth"
	keyHost   = "berth_host"
)

// A Record is what is stored with a server, so that the inventory needs only the cloud.
type Record struct {
	Host            string
	Order           int      // its place in the inventory
	Etcd            int      // the number in its etcd member name; 0 if it is no member
	Groups          []string // in the inventory
	SSHUser         string
	AccessIP        bool
	CloudController bool
	IP, VIP         string   // to ask for again if its port or the load balancer is deleted
	AddressPairs    []string // those on its port that are ours
	Image, UserData string   // the ID and the digest that it was built with; empty if unknown
	KeepsEndpoint   bool     // the cluster was adopted with a load balancer, and its hosts reach the API as they did before
}

// Metadata spells the record as Nova stores it. The keys without a prefix are the ones that kubespray's Terraform writes.
func (r Record) Metadata() map[string]string {
	flag := map[bool]string{false: "0", true: "1"}
	return map[string]string{
		keyHost: r.Host, "berth_order": strconv.Itoa(r.Order), "berth_etcd": strconv.Itoa(r.Etcd),
		"kubespray_groups": strings.Join(r.Groups, ","), "ssh_user": r.SSHUser, "use_access_ip": flag[r.AccessIP],
		"berth_cloud_controller": flag[r.CloudController], "berth_ip": r.IP, "berth_vip": r.VIP,
		"berth_address_pairs": strings.Join(r.AddressPairs, ","), "berth_image": r.Image, "berth_user_data": r.UserData,
	}
}

// Record reads the server's metadata.
func (s Server) Record() Record {
	m := s.Metadata
	number := func(key string) int {
		n, _ := strconv.Atoi(m[key])
		return n
	}
	words := func(key string) []string {
		return strings.FieldsFunc(m[key], func(r rune) bool { return r == ',' || r == ' ' })
	}
	host := m[keyHost]
	if !spec.HostName.MatchString(host) {
		host = s.Name
	}
	return Record{
		Host: host, Order: number("berth_order"), Etcd: number("berth_etcd"),
		Groups: words("kubespray_groups"), SSHUser: m["ssh_user"], AccessIP: m["use_access_ip"] == "1",
		CloudController: m["berth_cloud_controller"] == "1", IP: m["berth_ip"], VIP: m["berth_vip"],
		AddressPairs: words("berth_address_pairs"), Image: m["berth_image"], UserData: m["berth_user_data"],
	}
}

// Meta is what Neutron's and Octavia's resources have in common.
type Meta struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	Description  string `json:"description"`
	Project      string `json:"project_id"`
	Created      string `json:"created_at"`
	Provisioning string `json:"provisioning_status"` // Octavia only
	Ours         bool   `json:"-"`
}

func (m *Meta) meta() *Meta { return m }

func (m Meta) String() string { return strings.TrimSpace(Printable(m.Name) + " (" + m.ID + ")") }

// Leaving tells whether Octavia is deleting the resource, or has.
func (m Meta) Leaving() bool {
	return m.Provisioning == "PENDING_DELETE" || m.Provisioning == "DELETED"
}

func (m Meta) compareAge(other Meta) int {
	return cmp.Or(cmp.Compare(m.Created, other.Created), cmp.Compare(m.ID, other.ID))
}

func (c *Client) recognise(m *Meta) {
	cluster, _ := Marker(m.Description)
	m.Ours = cluster == c.cluster && m.Project == c.project
}

// mustOwn is the last line of defence before a change to something borrowed.
func mustOwn(m Meta) error {
	if !m.Ours {
		return fmt.Errorf("internal error: %s is not the cluster's, and is left alone", m)
	}
	return nil
}
