package servers

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// SessionLife is how long a login lasts on SecureKafka's SASLPlaintext listener.
const SessionLife = 2 * time.Second

// SecureKafka is a Kafka 3.9 broker with a listener for each security protocol,
// registered in the set's SecureZooKeeper. Addr is the plain one. A topic is open
// to everyone until it has an ACL.
type SecureKafka struct {
	*Kafka
	TLS       string
	MutualTLS string // wants a client certificate of the set's authority
	// SASLTLS offers PLAIN, both SCRAMs, GSSAPI as kafka/localhost, and OAUTHBEARER
	// with unsigned tokens. SASLPlaintext offers PLAIN.
	SASLTLS, SASLPlaintext string

	User, Password string // for PLAIN and SCRAM
}

// SecureKafka returns the set's secured broker.
func (s *Set) SecureKafka() (*SecureKafka, error) {
	return lazily(s, "secure kafka", s.startSecureKafka)
}

func (s *Set) startSecureKafka() (*SecureKafka, error) {
	zooKeeper, zooKeeperErr := s.SecureZooKeeper()
	certificates, certificatesErr := s.Certificates()
	kdc, kdcErr := s.KDC()
	h, err := s.newHome("secure-kafka", 5)
	if err := cmp.Or(zooKeeperErr, certificatesErr, kdcErr, err); err != nil {
		return nil, err
	}
	keytab, err := kdc.Keytab("kafka/localhost")
	if err != nil {
		return nil, err
	}
	byName := strings.NewReplacer("127.0.0.1", "localhost").Replace // Kerberos knows hosts by name
	k := &SecureKafka{
		TLS: byName(h.addrs[1]), MutualTLS: byName(h.addrs[2]), SASLTLS: byName(h.addrs[3]), SASLPlaintext: byName(h.addrs[4]),
		User: "loader", Password: rand.Text(),
	}
	const (
		listeners = "PLAINTEXT://%s,TLS://%s,MUTUAL://%s,LOGIN://%s,BRIEF://%s"
		modules   = "org.apache.kafka.common.security."
	)
	plain := fmt.Sprintf(modules+"plain.PlainLoginModule required user_%s=%q;", k.User, k.Password)
	k.Kafka, err = s.newKafka(h, kafka3Jars, 1, settings{
		"broker.id":                       "1",
		"zookeeper.connect":               zooKeeper.Addr + "/kafka",
		"zookeeper.connection.timeout.ms": strconv.FormatInt(patience.Milliseconds(), 10),

		"listeners":                      fmt.Sprintf(listeners, h.addrs[0], h.addrs[1], h.addrs[2], h.addrs[3], h.addrs[4]),
		"advertised.listeners":           fmt.Sprintf(listeners, h.addrs[0], k.TLS, k.MutualTLS, k.SASLTLS, k.SASLPlaintext),
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL,BRIEF:SASL_PLAINTEXT",
		"num.network.threads":            "1",

		"ssl.keystore.location":                certificates.Server.KeyStore,
		"ssl.keystore.password":                certificates.Password,
		"ssl.truststore.location":              certificates.TrustStore,
		"ssl.truststore.password":              certificates.Password,
		"listener.name.mutual.ssl.client.auth": "required",

		"sasl.kerberos.service.name":                         "kafka",
		"listener.name.login.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,GSSAPI,OAUTHBEARER",
		"listener.name.login.plain.sasl.jaas.config":         plain,
		"listener.name.login.scram-sha-256.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
		"listener.name.login.scram-sha-512.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
		"listener.name.login.oauthbearer.sasl.jaas.config":   modules + "oauthbearer.OAuthBearerLoginModule required;",
		"listener.name.login.gssapi.sasl.jaas.config": fmt.Sprintf("com.sun.security.auth.module.Krb5LoginModule required "+
			`useKeyTab=true storeKey=true keyTab=%q principal="kafka/localhost@%s";`, keytab, kdc.Realm),

		"listener.name.brief.sasl.enabled.mechanisms":         "PLAIN",
		"listener.name.brief.plain.sasl.jaas.config":          plain,
		"listener.name.brief.plain.connections.max.reauth.ms": strconv.FormatInt(SessionLife.Milliseconds(), 10),

		"authorizer.class.name":          "kafka.security.authorizer.AclAuthorizer",
		"allow.everyone.if.no.acl.found": "true",
		"super.users":                    "User:ANONYMOUS",
	}, "-Djava.security.krb5.conf="+kdc.Config)
	if err != nil {
		return nil, err
	}
	k.ZKConnect = zooKeeper.Addr + "/kafka"
	if err := k.Start(); err != nil {
		return nil, err
	}
	return k, cmp.Or(k.addSCRAM(kadm.ScramSha256), k.addSCRAM(kadm.ScramSha512))
}

func (k *SecureKafka) addSCRAM(mechanism kadm.ScramMechanism) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	altered, err := k.admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: k.User, Mechanism: mechanism, Iterations: 4096, Password: k.Password}})
	if err := cmp.Or(err, altered.Error()); err != nil {
		return fmt.Errorf("adding a user for %s: %w", mechanism, err)
	}
	return poll(func() error { return k.logged(mechanism.String() + " -> ") }) // the broker hears of it through ZooKeeper
}
