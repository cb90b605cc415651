// Package plan compares what the user wants with a snapshot of the cloud, and returns steps. It makes no request: the
// client is only for the steps to use when they run. There is one file for each kind of resource, and a destroy is a
// plan towards nothing.
package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"

	"github.com/hashicorp/go-multierror"
)

// A Plan is what a run would do.
type Plan struct {
	Steps    []*apply.Step
	Warnings []string
	Drift    []Drift
	Needs    map[string]int // what it adds, by quota
	problems *multierror.Error
}

// Changes returns the steps that write.
func (p *Plan) Changes() []*apply.Step { return Writes(p.Steps) }

// Writes leaves out the steps that only wait.
func Writes(steps []*apply.Step) []*apply.Step {
	return slice.Filter(steps, func(s *apply.Step) bool { return s.Verb != apply.Wait })
}

// Check adds the problems with quotas, and returns every reason why the plan must not run.
func (p *Plan) Check(quotas map[string]cloud.Quota) error {
	for _, name := range slices.Sorted(maps.Keys(quotas)) {
		if q := quotas[name]; !q.Fits(p.Needs[name]) {
			p.refuse("the quota of %s is too small: %d needed, %d used, limit %d; free some, or ask for a higher quota", name, p.Needs[name], q.Used, q.Limit)
		}
	}
	return p.problems.ErrorOrNil()
}

// refuse records a problem. Planning goes on, so that the user hears of all problems at once.
func (p *Plan) refuse(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if !slices.ContainsFunc(p.problems.WrappedErrors(), func(known error) bool { return known.Error() == err.Error() }) {
		p.problems = multierror.Append(p.problems, err)
	}
}

func (p *Plan) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

func (p *Plan) add(verb apply.Verb, subject, detail string, do func(context.Context) error, needs ...*apply.Step) *apply.Step {
	step := &apply.Step{Verb: verb, Subject: cloud.Printable(subject), Detail: cloud.OneLine(detail), Do: do, Needs: slices.Clone(needs)}
	p.Steps = append(p.Steps, step)
	return step
}

// A future is a resource that exists, or will once its step has run. Until then, only steps that need it may read it.
type future[T any] struct {
	value T
	step  *apply.Step
}

func existing[T any](value T) *future[T] { return &future[T]{value: value} }

// create plans a new resource.
func create[T any](p *planner, subject, detail string, make func(context.Context) (T, error), needs ...*apply.Step) *future[T] {
	f := &future[T]{}
	f.step = p.add(apply.Create, subject, detail, func(ctx context.Context) (err error) {
		f.value, err = make(ctx)
		return err
	}, needs...)
	return f
}

// with binds an operation of the client to its one argument.
func with[T any](operation func(context.Context, T) error, argument T) func(context.Context) error {
	return func(ctx context.Context) error { return operation(ctx, argument) }
}

// A planner holds what one kind of resource must know of the others.
type planner struct {
	*Plan
	want  *spec.Cluster
	now   *cloud.Snapshot
	cloud *cloud.Client

	hosts     []*host
	departing []*cloud.Machine // hosts that exist and are no longer described

	home       place
	router     *future[cloud.Router] // nil if the subnet has none that we know
	externalID string                // the network that its gateway leads to
	groups     map[string]*future[cloud.SecurityGroup]
	api        *future[cloud.LoadBalancer] // nil if none is wanted
	slots      []*slot
	taken      map[string]bool // fixed addresses that this plan asks for, as subnet ID and IP
	keptNotes  map[*cloud.Note]bool
	staleRules map[string]bool // by ID

	// Steps that later ones wait for.
	routed     []*apply.Step            // the subnet has its way out
	firewall   map[string]*apply.Step   // the group of this name has its rules
	membersSet *apply.Step              // the pool holds the masters and no others
	gone       map[string]*apply.Step   // the resource with this ID is deleted
	marked     map[string]*apply.Step   // the volume with this ID, or the root of the server with it, shows whose it is
	notesGone  map[string][]*apply.Step // the network with this ID has no note left
}

// A place is where a port can be.
type place struct {
	network *future[cloud.Network]
	subnet  *future[cloud.Subnet]
}

// A host is one that the input describes, with what exists of it.
type host struct {
	spec.Host
	have *cloud.Machine
	place
	port      *future[cloud.Port]
	portReady *apply.Step
	record    cloud.Record
	serverID  string      // empty until a new server has been created
	booted    *apply.Step // after which a new server runs, and its volume says so; nil if it has been built already

	// A master or an etcd host has a note, which note returns once noted has run.
	note     func() cloud.Note
	noteLine string
	noted    *apply.Step
}

// Make plans the way from the snapshot to the wanted cluster. The plan is void if it leaves the snapshot incomplete.
// Call Check before running it.
func Make(want *spec.Cluster, now *cloud.Snapshot, client *cloud.Client) *Plan {
	p := &planner{
		Plan: &Plan{Needs: map[string]int{}}, want: want, now: now, cloud: client,
		groups: map[string]*future[cloud.SecurityGroup]{}, gone: map[string]*apply.Step{},
		firewall: map[string]*apply.Step{}, marked: map[string]*apply.Step{}, notesGone: map[string][]*apply.Step{},
		taken: map[string]bool{}, keptNotes: map[*cloud.Note]bool{}, staleRules: map[string]bool{},
	}
	p.matchHosts()
	if p.refuseNamesakes(); p.problems != nil {
		return p.Plan // any other advice would be about the wrong cluster
	}
	p.refuseLosses()
	// A kind is planned after those whose steps it needs. The steps themselves run side by side.
	if !want.Absent {
		p.planNetwork()
		p.planSecurityGroups()
		p.planSettings()
	}
	p.planRecords()
	p.planNewIdentities()
	p.markVolumes()
	p.removeLoadBalancers()
	p.planLoadBalancer()
	p.planPorts()
	p.chooseAddresses()
	listening := p.planLoadBalancerParts()
	p.moveAddresses(listening)
	p.planTenures()
	p.removeServers()
	p.planServers()
	p.planHostNotes()
	p.removeVolumes()
	p.removePorts()
	p.removeSecurityGroups()
	p.removeNotes()
	p.removeNetworks()
	for _, doubt := range now.Doubts { // the rest can go, but the run must not pass for a complete one
		p.add(apply.Wait, "what the cloud does not show", "", func(context.Context) error { return doubt })
	}
	p.warnOfDrift()
	return p.Plan
}

func (p *planner) matchHosts() {
	machines := p.now.Machines()
	unmatched := map[string]*cloud.Machine{}
	for _, m := range machines {
		unmatched[m.Name] = m
	}
	for _, wanted := range p.want.Hosts {
		h := &host{Host: wanted, have: unmatched[wanted.Name]}
		if h.have == nil {
			h.have = &cloud.Machine{Name: wanted.Name}
		}
		p.hosts = append(p.hosts, h)
		delete(unmatched, wanted.Name)
	}
	p.departing = slice.Filter(machines, func(m *cloud.Machine) bool { return unmatched[m.Name] != nil })
}

// mayDelete tells whether the user has asked for a server or the load balancer to go.
func (p *planner) mayDelete(name string) bool {
	return p.want.Absent || slices.Contains(p.want.RemoveHosts, name)
}

// refuseUnmarked is for something that the cluster plainly uses, and whose description has been overwritten.
func (p *planner) refuseUnmarked(kind string, m cloud.Meta) {
	p.refuse("%s %s serves the cluster but lacks its marker, so Berth would make a second one; put the marker back with "+
		"`openstack %s set --description '%s' %s`, and any remark after it", kind, m, kind, p.now.Marker, m.ID)
}
