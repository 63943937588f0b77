#pragma once

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <thread>

#include "ethidx/base/bytes.hpp"

namespace ethidx::test {

/// A self-signed certificate for one name, in a temporary file.
class Certificate {
 public:
  explicit Certificate(const std::string& name)
      : path_(std::filesystem::temp_directory_path() / ("ethidx-" + name + std::to_string(getpid()))) {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
    const std::unique_ptr<X509, decltype(&X509_free)> x509(X509_new(), X509_free);
    X509_NAME* const subject = X509_get_subject_name(x509.get());
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, as_bytes(name).data(),
                               static_cast<int>(name.size()), -1, 0);
    X509_set_issuer_name(x509.get(), subject);
    X509_gmtime_adj(X509_getm_notBefore(x509.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(x509.get()), 3600);
    X509_set_pubkey(x509.get(), key.get());
    X509_sign(x509.get(), key.get(), EVP_sha256());
    SSL_CTX_use_certificate(context(), x509.get());
    SSL_CTX_use_PrivateKey(context(), key.get());
    const std::unique_ptr<BIO, decltype(&BIO_free)> file(BIO_new_file(path_.c_str(), "w"), BIO_free);
    PEM_write_bio_X509(file.get(), x509.get());
  }
  ~Certificate() { unlink(path_.c_str()); }

  [[nodiscard]] SSL_CTX* context() const { return context_.get(); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
};

/// The server's end of one connection. Frames are written by hand, so that a test can send any.
class Peer {
 public:
  static constexpr char text = '\x81', first_part = '\x01', last_part = '\x80', closing = '\x88',
                        ping = '\x89';

  Peer(int socket, const Certificate* certificate) {
    BIO* const plain = BIO_new_socket(socket, BIO_CLOSE);
    bio_.reset(certificate == nullptr ? plain : BIO_push(BIO_new_ssl(certificate->context(), 0), plain));
  }

  std::string read_request() {
    std::string request;
    while (!request.ends_with("\r\n\r\n") && !ended_) request += read(1);
    return request;
  }

  /// Accepts the upgrade, and returns its request.
  std::string upgrade() {
    std::string request = read_request();
    if (ended_) return request;
    const std::string label = "Sec-WebSocket-Key: ";
    const std::string key =
        request.substr(request.find(label) + label.size(), 24) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    std::array<uint8_t, 20> digest{};
    std::array<uint8_t, 29> digits{};
    SHA1(as_bytes(key).data(), key.size(), digest.data());
    EVP_EncodeBlock(digits.data(), digest.data(), digest.size());
    write("HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Accept: " +
          std::string(as_text(digits).substr(0, 28)) + "\r\n\r\n");
    return request;
  }

  void write(const std::string& bytes) {
    BIO_write(bio_.get(), bytes.data(), static_cast<int>(bytes.size()));
  }

  /// Of under 64 kB.
  void send(const std::string& payload, char kind = text) {
    const auto low = static_cast<char>(payload.size());
    const auto high = static_cast<char>(payload.size() >> 8);
    write((payload.size() < 126 ? std::string{kind, low} : std::string{kind, 126, high, low}) + payload);
  }

  /// The payload of the next frame, which must be under 126 bytes.
  std::string receive() {
    const std::string head = read(6);
    std::string payload = read(head[1] & 0x7f);
    for (size_t i = 0; i < payload.size(); ++i) payload[i] = static_cast<char>(payload[i] ^ head[2 + i % 4]);
    return payload;
  }

  void wait_for_end() {
    while (!ended_) read(1);
  }
  [[nodiscard]] bool ended() const { return ended_; }

  [[nodiscard]] std::string server_name() const {
    SSL* ssl = nullptr;
    BIO_get_ssl(bio_.get(), &ssl);
    const char* const name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    return name == nullptr ? "" : name;
  }

 private:
  std::string read(size_t count) {
    std::string bytes(count, '\0');
    for (char& byte : bytes) ended_ = ended_ || BIO_read(bio_.get(), &byte, 1) != 1;
    return bytes;
  }

  std::unique_ptr<BIO, decltype(&BIO_free_all)> bio_{nullptr, BIO_free_all};
  bool ended_ = false;
};

/// Plays `script` to the first client on a loopback port.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::function<void(Peer&)> script, const Certificate* certificate = nullptr) {
    std::signal(SIGPIPE, SIG_IGN);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (bind(listener_, any, size) != 0 || listen(listener_, 1) != 0 ||
        getsockname(listener_, any, &size) != 0)
      throw std::runtime_error("cannot listen on loopback");
    port_ = std::to_string(ntohs(address.sin_port));
    thread_ = std::thread([this, script = std::move(script), certificate] {
      Peer peer(accept(listener_, nullptr, nullptr), certificate);
      script(peer);
    });
  }
  ~ScriptedServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  [[nodiscard]] const std::string& port() const { return port_; }
  [[nodiscard]] std::string url() const { return "ws://127.0.0.1:" + port_; }

 private:
  int listener_ = socket(AF_INET, SOCK_STREAM, 0);
  std::string port_;
  std::thread thread_;
};

}  // namespace ethidx::test
