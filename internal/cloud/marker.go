package cloud

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// The texts in this file are stored in users' clouds, so every later release must still read them.
//
// What format v1 had keeps v1's marker. What v2 adds has v2's, so that a release that knows only v1 leaves it alone.
const (
	v1 = "1"
	v2 = "2"
)

// marker is the description of the cluster's Neutron and Octavia resources, and a metadata value of its servers and volumes.
func (c *Client) marker() string { return "berth/v1 cluster=" + c.cluster }

// markerV2 is the description of its volumes and notes.
func (c *Client) markerV2() string { return "berth/v2 cluster=" + c.cluster }

// slotMarker is a floating IP's description. It has no name, and must find its way back to a recreated owner.
func (c *Client) slotMarker(owner string) string { return c.marker() + " slot=" + owner }

// ruleMarker is a rule's description. The group's name in it lets a renamed group be told.
func (c *Client) ruleMarker(group string) string {
	return fmt.Sprintf("%.255s", c.markerV2()+" key="+group)
}

// A mark is a marker as it was found. It is empty if there was none.
type mark struct {
	version, cluster, slot, key string
	displaced                   bool // there is text before it, so it may be a quotation
}

// markedName takes in more than a name may have, so that the start of a longer word never passes for one.
const markedName = `(\w(?:[\w.-]*\w)?)`

// markPattern allows a person's remark after the marker.
var markPattern = regexp.MustCompile(`berth/v(\S+) cluster=` + markedName + `(?: slot=` + markedName + `)?(?: key=(.+))?`)

func readMark(text string) mark {
	found := markPattern.FindStringSubmatch(text)
	if found == nil {
		return mark{}
	}
	displaced := !strings.HasPrefix(strings.TrimSpace(text), found[0])
	return mark{version: found[1], cluster: found[2], slot: found[3], key: found[4], displaced: displaced}
}

// is tells whether the marker is the cluster's, in the version that this release expects there.
func (m mark) is(cluster, version string) bool {
	return m.cluster == cluster && m.version == version && m.key == "" && !m.displaced
}

// Marker reads a description, of whichever format. Both results are empty unless Berth wrote it.
func Marker(description string) (cluster, slot string) {
	found := readMark(description)
	return found.cluster, found.slot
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
	keyMarker    = "berth"
	keyHost      = "berth_host"
	keyRecipe    = "berth_recipe"
	keySignature = "berth_volume_id"
	keyBooted    = "berth_booted"
)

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
	m.Ours = m.Project == c.project && readMark(m.Description).is(c.cluster, v1)
}

// mustOwn is the last line of defence before a change to something borrowed.
func mustOwn(m Meta) error {
	if !m.Ours {
		return fmt.Errorf("internal error: %s is not the cluster's, and is left alone", m)
	}
	return nil
}
