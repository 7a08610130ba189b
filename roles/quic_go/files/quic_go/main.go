// An HTTP/3 client and server on quic-go, which read the variables of docs/own-stack.md.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
)

func serve(config *tls.Config) error {
	certs := os.Getenv("CERTS")
	certificate, err := tls.LoadX509KeyPair(filepath.Join(certs, "cert.pem"), filepath.Join(certs, "priv.key"))
	if err != nil {
		return err
	}
	config.Certificates = []tls.Certificate{certificate}
	socket, err := net.ListenPacket("udp", net.JoinHostPort(os.Getenv("IP"), os.Getenv("PORT")))
	if err != nil {
		return err
	}
	retry := os.Getenv("RETRY") == "true"
	transport := quic.Transport{Conn: socket, VerifySourceAddress: func(net.Addr) bool { return retry }}
	listener, err := transport.ListenEarly(http3.ConfigureTLSConfig(config), nil)
	if err != nil {
		return err
	}
	server := http3.Server{Handler: http.FileServer(http.Dir(os.Getenv("WWW")))}
	return server.ServeListener(listener)
}

func download(config *tls.Config) error {
	ca, err := os.ReadFile(filepath.Join(os.Getenv("CERTS"), "ca.pem"))
	if err != nil {
		return err
	}
	config.RootCAs = x509.NewCertPool()
	config.RootCAs.AppendCertsFromPEM(ca)
	if config.KeyLogWriter, err = os.Create(os.Getenv("SSLKEYLOGFILE")); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(os.Getenv("DOWNLOADS"), os.Getenv("FILE")))
	if err != nil {
		return err
	}
	transport := http3.Transport{TLSClientConfig: config}
	response, err := (&http.Client{Transport: &transport}).Get(os.Getenv("REQUESTS"))
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered with status %d", response.StatusCode)
	}
	_, err = io.Copy(file, response.Body)
	return errors.Join(err, file.Close(), transport.Close())
}

func main() {
	log.SetFlags(0)
	group, err := strconv.ParseUint(os.Getenv("GROUP_ID"), 10, 16)
	if err != nil {
		log.Fatal("GROUP_ID: ", err)
	}
	run := download
	if os.Getenv("ROLE") == "server" {
		run = serve
	}
	config := tls.Config{CurvePreferences: []tls.CurveID{tls.CurveID(group)}, SessionTicketsDisabled: true}
	if err := run(&config); err != nil {
		log.Fatal(err)
	}
}
