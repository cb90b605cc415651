package cloud

import (
	"context"
	"strings"

	"berth/internal/slice"
	"berth/internal/spec"
)

// A Keypair is one of the user's.
type Keypair struct {
	Name        string
	Fingerprint string // as spec.PublicKey has it; empty if the key is unreadable
	Ours        bool
}

func (c *Client) listKeypairs(ctx context.Context) (keypairs []Keypair, err error) {
	type item struct {
		Keypair struct {
			Name      string `json:"name"`
			PublicKey string `json:"public_key"`
		}
	}
	all, err := list[item](ctx, c.nova.at("os-keypairs"), "keypairs")
	for _, each := range all {
		fingerprint, ours := strings.CutPrefix(each.Keypair.Name, c.keypairPrefix())
		if !ours {
			key, _ := spec.ParsePublicKey(each.Keypair.PublicKey)
			fingerprint = key.Fingerprint
		}
		keypairs = append(keypairs, Keypair{each.Keypair.Name, fingerprint, ours})
	}
	return keypairs, err
}

// CreateKeypair uploads the key.
func (c *Client) CreateKeypair(ctx context.Context, key spec.PublicKey) (Keypair, error) {
	keypair := Keypair{c.keypairPrefix() + key.Fingerprint, key.Fingerprint, true}
	body := fields{"keypair": fields{"name": keypair.Name, "public_key": key.Text}}
	_, err := create(ctx, c.nova.at("os-keypairs"), "keypair", body, func(ctx context.Context) (*Keypair, error) {
		all, err := c.listKeypairs(ctx)
		return slice.Find(all, func(k Keypair) bool { return k == keypair }), err
	})
	return keypair, err
}

// DeleteKeypair does not affect servers that were built with it.
func (c *Client) DeleteKeypair(ctx context.Context, keypair Keypair) error {
	return deleteOurs(ctx, c.nova.at("os-keypairs", keypair.Name), Meta{Name: keypair.Name, Ours: keypair.Ours})
}
