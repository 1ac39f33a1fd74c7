package hive

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"

	keystore "github.com/pavlo-v-chernykh/keystore-go/v4"
	pkcs12 "software.sslmate.com/src/go-pkcs12"

	"github.com/kafkahadooploader/kafka-hadoop-loader/internal/usage"
)

// trusting returns settings that trust a JKS, PKCS #12 or PEM file, or the
// system's authorities if path is empty.
func trusting(path, password string) (*tls.Config, error) {
	cfg := &tls.Config{MinVersion: tls.VersionTLS12}
	if path == "" {
		return cfg, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		cfg.RootCAs, err = authorities(data, password)
	}
	if err != nil {
		return nil, usage.Errorf("sslTrustStore %s in Hive's URL: %w", path, err)
	}
	return cfg, nil
}

func authorities(data []byte, password string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if pool.AppendCertsFromPEM(data) {
		return pool, nil
	}
	if !bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) {
		certs, err := pkcs12.DecodeTrustStore(data, password)
		for _, cert := range certs {
			pool.AddCert(cert)
		}
		return pool, err
	}
	store := keystore.New()
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return nil, errors.New("it is damaged, or trustStorePassword is wrong")
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			cert, err := x509.ParseCertificate(entry.Certificate.Content)
			if err != nil {
				return nil, err
			}
			pool.AddCert(cert)
		}
	}
	return pool, nil
}
