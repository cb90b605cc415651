package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A PublicKey lets the user into new servers. Problem says why there is none; it matters only if a server is to be created.
type PublicKey struct {
	Text, Fingerprint string
	Problem           error
}

func readPublicKey(path string) PublicKey {
	if path != "" {
		return parsePublicKey(path)
	}
	for _, usual := range []string{"~/.ssh/id_ed25519.pub", "~/.ssh/id_ecdsa.pub", "~/.ssh/id_rsa.pub"} {
		if key := parsePublicKey(usual); !errors.Is(key.Problem, fs.ErrNotExist) {
			return key
		}
	}
	return PublicKey{Problem: errors.New("public_key_path is not set, and ~/.ssh has no public key; set it, or run ssh-keygen")}
}

func parsePublicKey(path string) PublicKey {
	text, err := ReadFile(path)
	if err != nil {
		return PublicKey{Problem: fmt.Errorf("public_key_path: %w", err)}
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return PublicKey{Problem: fmt.Errorf("public_key_path is %q, which holds no OpenSSH public key; name the file that ends in .pub", path)}
	}
	digest := sha256.Sum256(key.Marshal())
	return PublicKey{Text: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), Fingerprint: fmt.Sprintf("%x", digest[:6])}
}
