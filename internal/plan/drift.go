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

	"al.essio.dev/pkg/shellescape"
)

// Drift is a difference between the input and the cloud that Berth reports, and leaves to the user.
type Drift struct {
	Name    string `json:"name"`
	What    string `json:"what"`
	Remedy  string `json:"remedy"`
	Command string `json:"command"` // empty if no one command is safe to run
}

// A remedy is advice that loses no data when it is followed.
type remedy struct{ advice, command string }

func (p *planner) drift(name, what string, r remedy) {
	p.Drift = append(p.Drift, Drift{cloud.Printable(name), cloud.Printable(what), r.advice, cloud.Printable(r.command)})
}

// warnOfDrift gives one warning for each difference and remedy, however many hosts have them.
func (p *planner) warnOfDrift() {
	for _, d := range p.Drift {
		alike := slice.Filter(p.Drift, func(other Drift) bool { return other.What == d.What && other.Remedy == d.Remedy })
		if alike[0] != d {
			continue
		}
		text := fmt.Sprintf("drift on %s: %s. %s", some(slice.Map(alike, func(d Drift) string { return d.Name })), d.What, d.Remedy)
		switch {
		case d.Command != "" && len(alike) > 1:
			text += fmt.Sprintf("; for %s: `%s`", d.Name, d.Command)
		case d.Command != "":
			text += fmt.Sprintf(": `%s`", d.Command)
		}
		p.warn("%s", text)
	}
}

func digest(userData string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(userData))) }

func (p *planner) findDrift(h *host, group *serverGroup) {
	server, record := *h.have.Server, h.have.Record
	if server.Status != "ACTIVE" && server.Status != "BUILD" {
		p.drift(h.Name, "the server is "+strings.TrimSpace(server.Status+" "+server.Fault.Message), wayBack(server))
	}
	p.findFlavorDrift(h)
	if h.Image.Value != "" && len(p.imagesMeant(h)) == 0 {
		p.drift(h.Name, h.Image.String()+", which no longer exists", remedy{advice: "The server does not need it. Name another before one is built"})
	}

	needsNewServer := func(when bool, format string, args ...any) {
		if when {
			p.drift(h.Name, fmt.Sprintf(format, args...), p.wayToReplace(h))
		}
	}
	needsNewServer(p.hasOtherImage(h), "it was built from image %s, but %s, which now names another", builtFrom(h), h.Image)
	needsNewServer(hasOtherUserData(h), "it was built with other user data")
	needsNewServer(h.record.SSHUser != p.want.SSHUser, "it keeps the user %s, as its image or user data may not have the ssh_user %s", h.record.SSHUser, p.want.SSHUser)
	inOtherZone := server.Zone != "" && h.Zone.Value != "" && !h.Zone.IfOffered && h.Zone.Value != server.Zone
	needsNewServer(inOtherZone, "the zone is %s, but %s has %s", server.Zone, h.Zone.Variable, h.Zone.Value)
	outsideGroup := group != nil && server.Status != "BUILD" && !slices.Contains(group.value.Members, server.ID)
	needsNewServer(outsideGroup, "it is not in its server group, which is joined only at boot")
	root := slice.Find(p.volumesOf(record.Host), func(v cloud.Volume) bool { return isRootOf(server, v) })
	hasOtherRoot := (server.ImageID() == "") != (h.VolumeSize > 0) || root != nil && root.Size != h.VolumeSize
	needsNewServer(hasOtherRoot, "its root disk differs from root_volume_size_in_gb, %d", h.VolumeSize)
}

func (p *planner) findFlavorDrift(h *host) {
	server := h.have.Server
	flavor, err := choose(p.now.Flavors, h.Flavor, "flavor", flavorChoice)
	if err != nil {
		p.drift(h.Name, h.Flavor.String()+", which names no one flavor now", remedy{advice: "The server does not need it. Name another before one is built"})
		return
	}
	if flavor.Name == server.Flavor.Name {
		return
	}
	way := remedy{
		"Resize one server at a time, which reboots it and keeps its disk, and then confirm that",
		fmt.Sprintf("openstack server resize --flavor %s %s", shellescape.Quote(flavor.ID), server.ID),
	}
	if server.ImageID() != "" && flavor.Disk < server.Flavor.Disk { // Nova cannot shrink a local disk
		way = p.wayToReplace(h)
	}
	p.drift(h.Name, fmt.Sprintf("the flavor is %s, but %s", server.Flavor.Name, h.Flavor), way)
}

// builtFrom is the ID of the server's image, or "" if that is unknown.
func builtFrom(h *host) string { return cmp.Or(h.have.Server.ImageID(), h.have.Record.Image) }

// imagesMeant lists the IDs that the input's image can stand for.
func (p *planner) imagesMeant(h *host) []string {
	if spec.IsUUID(h.Image.Value) {
		return []string{strings.ToLower(h.Image.Value)}
	}
	return slice.Map(p.now.Images[h.Image.Value], func(image cloud.Image) string { return image.ID })
}

func (p *planner) hasOtherImage(h *host) bool {
	built := builtFrom(h)
	return built != "" && slices.ContainsFunc(p.imagesMeant(h), func(imageID string) bool { return imageID != built })
}

func hasOtherUserData(h *host) bool {
	return h.have.Record.UserData != "" && h.have.Record.UserData != digest(h.UserData)
}

// wayBack makes a server ACTIVE again.
func wayBack(server cloud.Server) remedy {
	command := func(verb string) string { return "openstack server " + verb + " " + server.ID }
	switch server.Status {
	case "SHUTOFF":
		return remedy{"Start it", command("start")}
	case "PAUSED":
		return remedy{"Let it go on", command("unpause")}
	case "SUSPENDED":
		return remedy{"Let it go on", command("resume")}
	case "SHELVED", "SHELVED_OFFLOADED":
		return remedy{"Bring it back", command("unshelve")}
	case "RESCUE":
		return remedy{"When it is mended, end the rescue", command("unrescue")}
	case "VERIFY_RESIZE":
		return remedy{"If it works, confirm its resize", command("resize confirm")}
	case "ERROR":
		return remedy{"Its disk may be whole. Reboot it, and if that fails, ask the cloud's operator", command("reboot --hard")}
	}
	return remedy{advice: "Wait for that to end, and ask the cloud's operator if it does not"}
}

// wayToReplace is the advice for a difference that only a new server removes.
func (p *planner) wayToReplace(h *host) remedy {
	const notRebuilt = "Nothing is rebuilt. "
	_, flavorProblem := choose(p.now.Flavors, h.Flavor, "flavor", flavorChoice)
	attachments := p.attachmentsOf(h, *h.have.Server)
	switch {
	case holdsState(h.Groups) && !p.runsWithout(h):
		return remedy{advice: notRebuilt + "Do not delete it: the cluster cannot spare it until another master and three etcd members are up"}
	case len(p.imagesMeant(h)) != 1 || flavorProblem != nil:
		return remedy{advice: notRebuilt + "Do not delete it: the input does not name one image and one flavor for a new server"}
	case holdsState(h.Groups):
		return remedy{advice: notRebuilt + "To replace such a host, one at a time: drain it, take it out of etcd (`etcdctl member remove`) " +
			"and Kubernetes (`kubectl delete node`), delete its server, and name it " + howToReplace}
	case len(attachments) > 0:
		return remedy{advice: notRebuilt + "To replace it: drain it, save what its own disk holds, delete its server, name it " + howToReplace +
			", and attach again " + describeAttachments(attachments)}
	}
	return remedy{
		notRebuilt + "To replace such a host: drain it, save what its own disk holds, delete its server and run again",
		"openstack server delete " + h.have.Server.ID,
	}
}
