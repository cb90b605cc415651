package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

// Drift is a difference that only a rebuild would remove. Berth reports it, and never rebuilds.
type Drift struct {
	Name    string `json:"name"`
	What    string `json:"what"`
	Command string `json:"command"` // deletes it, so that the next run builds it anew
}

func (p *planner) drift(name, what, command string) {
	p.Drift = append(p.Drift, Drift{name, cloud.Printable(what), strings.Trim(command, "`")})
}

// warnOfDrift gives one warning for each difference, however many hosts have it.
func (p *planner) warnOfDrift() {
	for _, what := range slice.Set(slice.Map(p.Drift, func(d Drift) string { return d.What })...) {
		alike := slice.Filter(p.Drift, func(d Drift) bool { return d.What == what })
		p.warn("drift on %s: %s. Nothing is rebuilt; to replace %s, delete it with `%s` and run again",
			some(slice.Map(alike, func(d Drift) string { return d.Name })), what, alike[0].Name, alike[0].Command)
	}
}

func digest(userData string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(userData))) }

func (p *planner) findDrift(h *host, group *serverGroup) {
	server, record := h.have.Server, h.have.Record
	differs := func(when bool, format string, args ...any) {
		if when {
			p.drift(h.Name, fmt.Sprintf(format, args...), "openstack server delete "+server.ID)
		}
	}
	differs(server.Status != "ACTIVE" && server.Status != "BUILD", "the server is %s", strings.TrimSpace(server.Status+" "+server.Fault.Message))

	flavor, err := choose(p.now.Flavors, h.Flavor, "flavor", flavorChoice)
	differs(err == nil && flavor.Name != server.Flavor.Name, "the flavor is %s, but %s", server.Flavor.Name, h.Flavor)
	differs(err != nil && p.now.Flavors != nil, "%s, which names no one flavor now", h.Flavor)

	if built := cmp.Or(server.ImageID(), record.Image); built != "" && h.Image.Value != "" {
		meant := slice.Map(p.now.Images[h.Image.Value], func(image cloud.Image) string { return image.ID })
		if spec.IsUUID(h.Image.Value) {
			meant = []string{strings.ToLower(h.Image.Value)}
		}
		differs(len(meant) == 0, "%s, which no longer exists", h.Image)
		differs(slices.ContainsFunc(meant, func(id string) bool { return id != built }), "it was built from image %s, but %s, which now names another", built, h.Image)
	}
	differs(record.UserData != "" && record.UserData != digest(h.UserData), "it was built with other user data")
	differs(server.Zone != "" && h.Zone.Value != "" && !h.Zone.IfOffered && h.Zone.Value != server.Zone, "the zone is %s, but %s has %s", server.Zone, h.Zone.Variable, h.Zone.Value)
	differs(group != nil && server.Status != "BUILD" && !slices.Contains(group.value.Members, server.ID), "it is not in its server group, which is joined only at boot")

	root := slice.Find(p.now.Volumes, func(v cloud.Volume) bool { return v.Host() == h.Name && v.AttachedTo(server.ID) })
	differs((server.ImageID() == "") != (h.VolumeSize > 0) || root != nil && root.Size != h.VolumeSize, "its root disk differs from root_volume_size_in_gb, %d", h.VolumeSize)
}
