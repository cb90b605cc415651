package run

import (
	"fmt"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
)

// A consent is the user's yes to the changes that were shown, and to no others.
type consent struct {
	shown  []*apply.Step
	before map[string]string // the resources that existed when the lock was taken; see subjectsByID
}

// A change is all that the user sees of a step.
type change struct {
	verb            apply.Verb
	subject, detail string
}

func changeOf(step *apply.Step) change { return change{step.Verb, step.Subject, step.Detail} }

// check refuses a change that the user has not seen. It is called for each plan that is made under the lock.
func (c *consent) check(changes []*apply.Step, now *cloud.Snapshot, done []*apply.Step) error {
	resources := subjectsByID(now)
	if c.before == nil {
		c.before = resources
	}
	allowed := map[change]int{}
	for _, step := range c.shown {
		allowed[changeOf(step)]++
	}
	hasCreated := slices.ContainsFunc(done, func(step *apply.Step) bool { return step.Verb == apply.Create })
	for _, step := range changes {
		switch {
		case allowed[changeOf(step)] > 0:
			allowed[changeOf(step)]--
		case hasCreated && c.deletesWhatTheRunMade(step, resources):
		default:
			return fmt.Errorf("the cloud has changed since the plan was shown, and would now need to %s; run again to see the new plan", withDetail(step))
		}
	}
	return nil
}

// deletesWhatTheRunMade tells the removal of a twin, which a repeated request has made while this run held the lock.
func (c *consent) deletesWhatTheRunMade(step *apply.Step, resources map[string]string) bool {
	if step.Verb != apply.Delete {
		return false
	}
	isOld := func(id string) bool { return c.before[id] != "" }
	firstWord, _, _ := strings.Cut(step.Detail, " ")
	if _, isID := resources[firstWord]; isID {
		return !isOld(firstWord)
	}
	// The step may be about any resource of its name, so all of them must be new.
	var namesakes []string
	for id, subject := range resources {
		if subject == step.Subject {
			namesakes = append(namesakes, id)
		}
	}
	return len(namesakes) > 0 && !slices.ContainsFunc(namesakes, isOld)
}

// subjectsByID lists the cluster's resources that can have twins, each as the step that deletes it would name it.
func subjectsByID(now *cloud.Snapshot) map[string]string {
	subjects := map[string]string{}
	add := func(ours bool, id, subject string) {
		if ours {
			subjects[id] = cloud.Printable(subject)
		}
	}
	for _, network := range now.Networks {
		add(network.Ours, network.ID, "network "+network.Name)
	}
	for _, router := range now.Routers {
		add(router.Ours, router.ID, "router "+router.Name)
	}
	for _, group := range now.SecurityGroups {
		add(group.Ours, group.ID, "security group "+group.Name)
	}
	for _, port := range now.Ports {
		add(port.Ours, port.ID, "port "+port.Name)
	}
	for _, note := range now.Notes {
		add(true, note.ID(), "note "+note.Subject())
	}
	for _, address := range now.FloatingIPs {
		add(address.Ours, address.ID, "floating IP "+address.Address)
	}
	for _, balancer := range now.LoadBalancers {
		add(balancer.Ours, balancer.ID, "load balancer "+balancer.Name)
	}
	for _, server := range now.Servers {
		add(server.Ours, server.ID, "server "+server.Name)
	}
	for _, group := range now.ServerGroups {
		add(group.Key != "", group.ID, "server group "+group.Key)
	}
	for _, volume := range now.Volumes {
		add(true, volume.ID, "volume "+volume.Host())
	}
	return subjects
}

func withDetail(step *apply.Step) string {
	if step.Detail == "" {
		return step.String()
	}
	return fmt.Sprintf("%s (%s)", step, step.Detail)
}
