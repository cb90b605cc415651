package cloud

import (
	"fmt"

	"github.com/hashicorp/go-multierror"
)

// refuseUnreadableMarkers stops a run at anything that names the cluster in a way that this release does not understand.
// Passing over it would build a twin or leave it behind.
func (o *observer) refuseUnreadableMarkers() error {
	var newer []string
	var problems *multierror.Error
	check := func(kind string, m Meta, understood bool) {
		found := readMark(m.Description)
		switch {
		case understood || m.Project != o.Project || found.cluster != o.c.cluster:
		case found.displaced:
			problems = multierror.Append(problems, fmt.Errorf("%s %s has text in front of its marker, in %q; "+
				"put the marker first if it is the cluster's, and otherwise take the marker out", kind, m, Printable(m.Description)))
		default:
			newer = append(newer, fmt.Sprintf("%s %s, marked %q", kind, m, Printable(m.Description)))
		}
	}
	eachMeta(o.Networks, func(m Meta) { check("network", m, m.Ours) })
	eachMeta(o.Subnets, func(m Meta) { check("subnet", m, m.Ours) })
	eachMeta(o.Routers, func(m Meta) { check("router", m, m.Ours) })
	eachMeta(o.OtherGroups, func(m Meta) { check("security group", m, false) })
	eachMeta(o.FloatingIPs, func(m Meta) { check("floating IP", m, m.Ours) })
	eachMeta(o.LoadBalancers, func(m Meta) { check("load balancer", m, m.Ours) })
	for _, port := range o.marked {
		check("port", port.Meta, port.Ours || o.c.isNote(port) && Note{port}.readable())
	}
	for _, s := range o.OtherServers {
		check("server", Meta{ID: s.ID, Name: s.Name, Project: s.Project, Description: s.Metadata[keyMarker]}, false)
	}
	for _, v := range o.Volumes {
		found := readMark(v.Description)
		understood := found.displaced || found.is(o.c.cluster, v1) || found.is(o.c.cluster, v2) // its metadata is what counts
		check("volume", Meta{ID: v.ID, Name: v.Name, Project: o.Project, Description: v.Description}, understood)
	}
	if len(newer) > 0 {
		problems = multierror.Append(problems, fmt.Errorf("the cluster %s is stored in a newer format than this release of Berth knows "+
			"(%s); upgrade Berth", o.c.cluster, newer[0]))
	}
	return problems.ErrorOrNil()
}

func eachMeta[T any, P resource[T]](items []T, visit func(Meta)) {
	for i := range items {
		visit(*P(&items[i]).meta())
	}
}
