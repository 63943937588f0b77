#include "amqp_socket.hpp"

#include <amqp.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#include <openssl/ssl.h>

#include "ethidx/base/text.hpp"

namespace ethidx::queue {
namespace {

constexpr time_t connect_seconds = 3;

// rabbitmq-c does not tell why it rejects a certificate.
thread_local int certificate_fault = X509_V_OK;

int note_certificate_fault(int is_good, X509_STORE_CTX* store) {
  if (is_good == 0) certificate_fault = X509_STORE_CTX_get_error(store);
  return is_good;
}

void require_readable(int status, const std::string& file) {
  if (status != AMQP_STATUS_OK)
    throw BrokerError(AMQP_ACCESS_REFUSED, fmt::format("cannot read a PEM file at {}", printable(file)));
}

amqp_socket_t* tls_socket(amqp_connection_state_t state, const BrokerUrl& url) {
  amqp_socket_t* const socket = amqp_ssl_socket_new(state);
  auto* const context = static_cast<SSL_CTX*>(amqp_ssl_socket_get_context(socket));
  amqp_ssl_socket_set_ssl_versions(socket, AMQP_TLSv1_2, AMQP_TLSvLATEST);
  amqp_ssl_socket_set_verify_peer(socket, url.verifies_peer ? 1 : 0);
  SSL_CTX_set_verify(context, SSL_VERIFY_NONE, note_certificate_fault);
  // OpenSSL checks the name in its place, since rabbitmq-c cannot match an IP address.
  amqp_ssl_socket_set_verify_hostname(socket, 0);
  X509_VERIFY_PARAM* const checks = SSL_CTX_get0_param(context);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, url.host.c_str()) == 0)
    X509_VERIFY_PARAM_set1_host(checks, url.host.c_str(), 0);

  if (url.ca_file.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else {
    require_readable(amqp_ssl_socket_set_cacert(socket, url.ca_file.c_str()), url.ca_file);
  }
  if (!url.key_file.empty()) {
    require_readable(amqp_ssl_socket_set_key(socket, url.certificate_file.c_str(), url.key_file.c_str()),
                     url.certificate_file + " or " + url.key_file);
  }
  return socket;
}

}  // namespace

void open_socket(amqp_connection_state_t state, const BrokerUrl& url) {
  amqp_socket_t* const socket = url.uses_tls ? tls_socket(state, url) : amqp_tcp_socket_new(state);
  const timeval patience{connect_seconds, 0};
  switch (const int status = amqp_socket_open_noblock(socket, url.host.c_str(), url.port, &patience)) {
    case AMQP_STATUS_OK: return;
    case AMQP_STATUS_SOCKET_ERROR: throw BrokerError(0, "nothing accepts connections there");
    case AMQP_STATUS_SSL_CONNECTION_FAILED:
      throw BrokerError(0, "the TLS handshake failed, as it does on a port for amqp://");
    case AMQP_STATUS_SSL_PEER_VERIFY_FAILED:
      throw BrokerError(
          AMQP_ACCESS_REFUSED,
          fmt::format("its certificate is not trusted ({}); ?cacertfile=FILE names an authority",
                      X509_verify_cert_error_string(certificate_fault)));
    default: throw BrokerError(0, amqp_error_string2(status));
  }
}

}  // namespace ethidx::queue
