package cloud

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"berth/internal/slice"
)

// A Note is one line of text that must outlive a server, or that its subject has no room for. It is stored as the name
// of a port that has no address and is never plugged in. Every cloud has ports, whereas some have no tags, and a longer
// description on the host's own port would hide that port from a release that knows only format v1.
//
// The lines in this file are stored in users' clouds, so every later release must still read them.
type Note struct{ port Port }

const noteOwner = "berth:note"

// ID is that of the note's port.
func (n Note) ID() string { return n.port.ID }

// Text is the note's line.
func (n Note) Text() string { return n.port.Name }

// Subject is the start of the line, which says what the note is about.
func (n Note) Subject() string {
	kind, rest, _ := strings.Cut(n.Text(), " ")
	about, _, _ := strings.Cut(rest, " ")
	return kind + " " + about
}

// NetworkID is the network that the note lies on, and that cannot be deleted before it.
func (n Note) NetworkID() string { return n.port.NetworkID }

// readable tells whether this release knows all that the note says.
func (n Note) readable() bool {
	return n.Identity() != nil || n.Attachment() != nil || n.Tenure() != nil || n.Claim() != nil || n.IsSetting()
}

// An Identity is what a master or an etcd host is, apart from its server.
type Identity struct {
	Host string

	// The rest is empty until the host has run.
	ServerID    string
	Order, Etcd int
	IP          string
}

var identityPattern = regexp.MustCompile(`^berth:host (\S+)(?: server=(\S+) order=(-?\d+) etcd=(-?\d+) ip=(\S*))?$`)

// Text is the note's line.
func (i Identity) Text() string {
	if i.ServerID == "" {
		return "berth:host " + i.Host
	}
	return fmt.Sprintf("berth:host %s server=%s order=%d etcd=%d ip=%s", i.Host, i.ServerID, i.Order, i.Etcd, i.IP)
}

// Identity returns nil for a note of another kind.
func (n Note) Identity() *Identity {
	found := identityPattern.FindStringSubmatch(n.Text())
	if found == nil {
		return nil
	}
	return &Identity{Host: found[1], ServerID: found[2], Order: storedNumber(found[3]), Etcd: storedNumber(found[4]), IP: found[5]}
}

// An Attachment is something that a person gave a host's server, and that a new server would lack.
type Attachment struct {
	Host string
	Kind string // volume or port
	ID   string // of a port, its MAC address, which is all that Nova's list shows
}

var attachmentPattern = regexp.MustCompile(`^berth:attached (\S+) (volume|port)=(\S+)$`)

// Text is the note's line.
func (a Attachment) Text() string {
	return fmt.Sprintf("berth:attached %s %s=%s", a.Host, a.Kind, a.ID)
}

func (a Attachment) String() string {
	if a.Kind == "port" {
		return "the port with the MAC address " + a.ID
	}
	return "volume " + a.ID
}

// Attachment returns nil for a note of another kind.
func (n Note) Attachment() *Attachment {
	found := attachmentPattern.FindStringSubmatch(n.Text())
	if found == nil {
		return nil
	}
	return &Attachment{Host: found[1], Kind: found[2], ID: found[3]}
}

// A Tenure says that a host or the load balancer has a floating IP of the user's that the input does not list. Such an
// address has no marker, so nothing else would lead it back to a recreated port.
type Tenure struct{ Owner, Address, PortID string }

var tenurePattern = regexp.MustCompile(`^berth:address (\S+) ip=(\S+) port=(\S+)$`)

// Text is the note's line.
func (t Tenure) Text() string {
	return fmt.Sprintf("berth:address %s ip=%s port=%s", t.Owner, t.Address, t.PortID)
}

// Tenure returns nil for a note of another kind.
func (n Note) Tenure() *Tenure {
	found := tenurePattern.FindStringSubmatch(n.Text())
	if found == nil {
		return nil
	}
	return &Tenure{Owner: found[1], Address: found[2], PortID: found[3]}
}

// A Claim says that some rules without a marker are Berth's. A rule cannot be edited, and replacing it would cut traffic.
type Claim struct {
	Group string   // its name
	Rules []string // the first characters of each ID
}

const (
	claimedIDLength = 8
	rulesPerClaim   = 20 // with the longest name of a group, that fills a port's name
)

var claimPattern = regexp.MustCompile(`^berth:rules (\S+) (\S+)$`)

// NewClaims returns the claims that cover the rules.
func NewClaims(group string, rules []Rule) (claims []Claim) {
	ids := slice.Set(slice.Map(rules, func(r Rule) string { return fmt.Sprintf("%.*s", claimedIDLength, r.ID) })...)
	for chunk := range slices.Chunk(ids, rulesPerClaim) {
		claims = append(claims, Claim{group, chunk})
	}
	return claims
}

// Text is the note's line.
func (c Claim) Text() string { return "berth:rules " + c.Group + " " + strings.Join(c.Rules, ",") }

// Covers tells whether the rule is among those claimed.
func (c Claim) Covers(rule Rule) bool {
	return slices.ContainsFunc(c.Rules, func(start string) bool { return strings.HasPrefix(rule.ID, start) })
}

// Claim returns nil for a note of another kind.
func (n Note) Claim() *Claim {
	found := claimPattern.FindStringSubmatch(n.Text())
	if found == nil {
		return nil
	}
	return &Claim{Group: found[1], Rules: storedList(found[2])}
}

func (c *Client) isNote(p Port) bool {
	return p.Project == c.project && p.DeviceOwner == noteOwner && readMark(p.Description).is(c.cluster, v2)
}

// CreateNotes writes all of the lines or none, and returns them in the order asked for.
func (c *Client) CreateNotes(ctx context.Context, networkID string, lines []string) ([]Note, error) {
	ports, err := c.createPorts(ctx, slice.Map(lines, func(line string) fields {
		return fields{
			"name": line, "description": c.markerV2(), "device_owner": noteOwner,
			"network_id": id(networkID), "fixed_ips": []fields{}, "security_groups": []string{}, "admin_state_up": false,
		}
	}))
	return slice.Map(ports, func(p Port) Note { return Note{p} }), err
}

// RewriteNote gives the note another line.
func (c *Client) RewriteNote(ctx context.Context, note Note, line string) error {
	return c.ports.at("ports", note.port.ID).put(ctx, fields{"port": fields{"name": line}})
}

// DeleteNote deletes the note's port.
func (c *Client) DeleteNote(ctx context.Context, note Note) error {
	return c.ports.at("ports", note.port.ID).delete(ctx)
}
