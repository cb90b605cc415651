package cloud

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"berth/internal/slice"
)

// A ServerGroup is Nova's.
type ServerGroup struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Project  string   `json:"project_id"`
	Policies []string `json:"policies"`
	Members  []string `json:"members"`
	Key      string   `json:"-"` // its key in the input; empty unless it is ours
}

func (c *Client) recogniseServerGroup(group *ServerGroup) {
	if key, ours := strings.CutPrefix(group.Name, c.serverGroupPrefix()); ours && group.Project == c.project {
		group.Key = key
		c.memory.remember("os-server-groups", group.ID)
	}
}

// listServerGroups reads pages until they end, or until there is enough.
func (c *Client) listServerGroups(ctx context.Context, enough func([]ServerGroup) bool) (all []ServerGroup, err error) {
	// Nova gives no next link here, so only an empty page marks the end.
	for e := c.nova.at("os-server-groups"); ; e = c.nova.at("os-server-groups").where("offset", strconv.Itoa(len(all))) {
		page, err := get[[]ServerGroup](ctx, e, "server_groups")
		if err != nil {
			return nil, err
		}
		page = slice.Filter(page, func(g ServerGroup) bool {
			return !slices.ContainsFunc(all, func(seen ServerGroup) bool { return seen.ID == g.ID })
		})
		for _, group := range page {
			c.recogniseServerGroup(&group)
			all = append(all, group)
		}
		if len(page) == 0 || enough(all) {
			return all, nil
		}
	}
}

// CreateServerGroup makes the group with that key in the input.
func (c *Client) CreateServerGroup(ctx context.Context, key, policy string) (ServerGroup, error) {
	body := fields{"server_group": fields{"name": c.serverGroupPrefix() + key, "policies": []string{policy}}}
	made, err := create(ctx, c.nova.at("os-server-groups"), "server_group", body, func(ctx context.Context) (*ServerGroup, error) {
		isIt := func(g ServerGroup) bool { return g.Key == key && slices.Contains(g.Policies, policy) }
		groups, err := c.listServerGroups(ctx, func(soFar []ServerGroup) bool { return slices.ContainsFunc(soFar, isIt) })
		return slice.Find(groups, isIt), err
	})
	if err == nil {
		c.recogniseServerGroup(&made)
	}
	return made, err
}

// DeleteServerGroup leaves the group's servers as they are.
func (c *Client) DeleteServerGroup(ctx context.Context, group ServerGroup) error {
	return deleteOurs(ctx, c.nova.at("os-server-groups", group.ID), Meta{ID: group.ID, Name: group.Name, Ours: group.Key != ""})
}
