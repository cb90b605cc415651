package simcloud

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

// An Endpoint is a cloud that listens on loopback.
type Endpoint struct {
	// URL has no path: each service's own follows it.
	URL string
	// CACert, Cert and Key are the files that the profile's TLS needs, else empty.
	CACert, Cert, Key string

	server      *http.Server
	address     string
	connections tally
}

// Listen serves h on a free port. If the profile has TLS, it writes the certificates into dir.
func Listen(h http.Handler, profile Profile, dir string) (*Endpoint, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	e := &Endpoint{URL: "http://" + address, address: address}
	e.server = &http.Server{Handler: h, ReadHeaderTimeout: time.Minute, ConnState: e.count}
	if profile.TLS {
		config, err := e.makeCertificates(dir, profile.ClientCertificates)
		if err != nil {
			return nil, errors.Join(err, listener.Close())
		}
		e.URL, listener = "https://"+address, tls.NewListener(listener, config)
		e.server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError) // Failed handshakes are the client's to report.
	}
	go func() { _ = e.server.Serve(listener) }()
	return e, nil
}

func (e *Endpoint) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		e.connections.add(+1)
	case http.StateClosed, http.StateHijacked:
		e.connections.add(-1)
	default:
	}
}

// Drain returns when every client has hung up and all that they sent is served,
// even what still lay in the kernel's queues when they did.
func (e *Endpoint) Drain() error {
	// Connections are accepted in order, so once the server has closed this one, all earlier ones are counted.
	last, err := net.Dial("tcp", e.address)
	if err != nil {
		return err
	}
	defer last.Close()
	if err := last.(*net.TCPConn).CloseWrite(); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, last); err != nil {
		return err
	}
	e.connections.awaitZero()
	return nil
}

// Close stops listening and drops all connections.
func (e *Endpoint) Close() error { return e.server.Close() }

// CloudEntry returns what clouds.yaml needs to log in to the project.
func (e *Endpoint) CloudEntry(p Project) Object {
	entry := Object{"region_name": Region, "auth": Object{
		"auth_url": e.URL + Identity + "/v3", "username": p.Name, "password": p.Password, "project_name": p.Name,
		"user_domain_name": "Default", "project_domain_name": "Default",
	}}
	for key, path := range map[string]string{"cacert": e.CACert, "cert": e.Cert, "key": e.Key} {
		if path != "" {
			entry[key] = path
		}
	}
	return entry
}

// makeCertificates makes one self-signed certificate that is the CA, the server's and the client's.
func (e *Endpoint) makeCertificates(dir string, demandClient bool) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "simulated cloud"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 30),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{{Certificate: [][]byte{certDER}, PrivateKey: key}}}
	e.CACert = filepath.Join(dir, "ca.pem")
	err = os.WriteFile(e.CACert, certPEM, 0o600)
	if err != nil || !demandClient {
		return config, err
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AppendCertsFromPEM(certPEM)
	e.Cert, e.Key = e.CACert, filepath.Join(dir, "client.key")
	return config, os.WriteFile(e.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600)
}
