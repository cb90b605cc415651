package cloud

import (
	"cmp"
	"fmt"
)

// A Scope is where a login leads. Its texts are safe to print.
type Scope struct {
	Cloud       string `json:"cloud"`    // the clouds.yaml entry, or else Keystone's host
	Keystone    string `json:"auth_url"` // without credentials
	ProjectID   string `json:"project_id"`
	ProjectName string `json:"project_name"`
	Region      string `json:"region"` // empty if the cloud names none
}

// Scope tells where the client acts.
func (c *Client) Scope() Scope {
	return Scope{
		Cloud:       Printable(c.cloudName),
		Keystone:    Printable(c.identity),
		ProjectID:   Printable(c.project),
		ProjectName: Printable(c.projectName),
		Region:      Printable(c.region),
	}
}

func (s Scope) String() string {
	return fmt.Sprintf("cloud %s, project %s, region %s", s.Cloud, cmp.Or(s.ProjectName, s.ProjectID), cmp.Or(s.Region, "(unnamed)"))
}
