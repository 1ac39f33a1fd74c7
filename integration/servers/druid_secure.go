package servers

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
)

// SecureDruid returns a second cluster, for text on the local disk. It speaks only
// TLS, with the set's certificates, admits only its users, and has a standby.
func (s *Set) SecureDruid() (*Druid, error) { return lazily(s, "secure druid", s.startSecureDruid) }

func (s *Set) startSecureDruid() (*Druid, error) {
	certs, err := s.Certificates()
	if err != nil {
		return nil, err
	}
	ca, err := os.ReadFile(certs.CA)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(ca)
	d := &Druid{scheme: "https", password: rand.Text()}
	d.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}

	_, err = s.startDruid(d, druidWithSecurity, settings{
		"druid.zk.paths.base":          "/secure-druid",
		"druid.discovery.curator.path": "/secure-druid/discovery",

		"druid.enablePlaintextPort":             "false",
		"druid.enableTlsPort":                   "true",
		"druid.server.https.keyStoreType":       "PKCS12",
		"druid.server.https.keyStorePath":       certs.Server.KeyStore,
		"druid.server.https.keyStorePassword":   certs.Password,
		"druid.client.https.trustStoreType":     "PKCS12",
		"druid.client.https.trustStorePath":     certs.TrustStore,
		"druid.client.https.trustStorePassword": certs.Password,

		"druid.auth.authenticatorChain":                                `["users"]`,
		"druid.auth.authenticator.users.type":                          "basic",
		"druid.auth.authenticator.users.initialAdminPassword":          d.password,
		"druid.auth.authenticator.users.initialInternalClientPassword": d.password,
		"druid.auth.authenticator.users.credentialIterations":          "1",
		"druid.auth.authenticator.users.authorizerName":                "roles",
		"druid.auth.authorizers":                                       `["roles"]`,
		"druid.auth.authorizer.roles.type":                             "basic",
		"druid.auth.basic.common.pollingPeriod":                        "1000",
		"druid.auth.basic.common.maxRandomDelay":                       "1",
		"druid.escalator.type":                                         "basic",
		"druid.escalator.internalClientUsername":                       "druid_system",
		"druid.escalator.internalClientPassword":                       d.password,
		"druid.escalator.authorizerName":                               "roles",
	})
	if err != nil {
		return nil, err
	}

	// It starts last, so that the first one leads. Every coordinator runs a Derby
	// server, but this one's goes unused.
	h, err := s.newHome("druid-standby", 2)
	if err != nil {
		return nil, err
	}
	d.Standby = h.addrs[0]
	_, derbyPort, _ := net.SplitHostPort(h.addrs[1])
	return d, s.startDruidNode(d, h, "coordinator", d.Standby, "-Ddruid.metadata.storage.connector.port="+derbyPort)
}

// AddUser gives a secure cluster a user, with permissions in Druid's JSON. The
// other nodes learn of it within seconds.
func (d *Druid) AddUser(name, password, permissions string) error {
	const users, roles = "authentication/db/users/", "authorization/db/roles/"
	for _, call := range [][2]string{
		{users + "users/" + name},
		{users + "users/" + name + "/credentials", fmt.Sprintf(`{"password": %q}`, password)},
		{roles + "users/" + name},
		{roles + "roles/" + name},
		{roles + "roles/" + name + "/permissions", permissions},
		{roles + "users/" + name + "/roles/" + name},
	} {
		if _, err := d.ask(http.MethodPost, "/druid-ext/basic-security/"+call[0], call[1]); err != nil {
			return err
		}
	}
	return nil
}
