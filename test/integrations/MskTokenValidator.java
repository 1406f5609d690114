import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/**
 * Stands in for MSK on a broker's listener. A token is a URL that is presigned by AWS's Signature Version 4. The JAAS
 * options have the region, and the one identity that is known: accessKey, secretKey and sessionToken.
 */
public class MskTokenValidator implements AuthenticateCallbackHandler {
  private Map<String, ?> options;

  record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
      implements OAuthBearerToken {}

  public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {
    options = entries.get(0).getOptions();
  }

  public void close() {}

  public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
    for (var callback : callbacks) {
      if (!(callback instanceof OAuthBearerValidatorCallback validation)) throw new UnsupportedCallbackException(callback);
      try {
        validation.token(validate(validation.tokenValue()));
      } catch (RuntimeException | GeneralSecurityException error) {
        validation.error(String.valueOf(error.getMessage()), null, null);
      }
    }
  }

  private Token validate(String token) throws GeneralSecurityException {
    var url = URI.create(new String(Base64.getUrlDecoder().decode(token), UTF_8));
    var query = new TreeMap<String, String>();
    for (var pair : url.getRawQuery().split("&")) query.put(pair.split("=")[0], URLDecoder.decode(pair.split("=")[1], UTF_8));
    var signature = query.remove("X-Amz-Signature");
    query.remove("User-Agent");

    var date = query.get("X-Amz-Date");
    var scope = date.substring(0, 8) + "/" + options.get("region") + "/kafka-cluster/aws4_request";
    require(url.getHost().equals("kafka." + options.get("region") + ".amazonaws.com"), "wrong_region");
    require("kafka-cluster:Connect".equals(query.get("Action")), "wrong_action");
    require((options.get("accessKey") + "/" + scope).equals(query.get("X-Amz-Credential")), "unknown_key");
    require(options.get("sessionToken").equals(query.get("X-Amz-Security-Token")), "wrong_session");

    var sorted = query.entrySet().stream()
        .map(entry -> entry.getKey() + "=" + URLEncoder.encode(entry.getValue(), UTF_8))
        .collect(Collectors.joining("&"));
    var request = String.join("\n", "GET", "/", sorted, "host:" + url.getHost(), "", "host", sha256(""));
    var key = ("AWS4" + options.get("secretKey")).getBytes(UTF_8);
    for (var part : scope.split("/")) key = hmac(key, part);
    var expected = hmac(key, String.join("\n", "AWS4-HMAC-SHA256", date, scope, sha256(request)));
    require(HexFormat.of().formatHex(expected).equals(signature), "wrong_signature");

    long signedAt = Instant.from(DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX").parse(date)).toEpochMilli();
    long expiresAt = signedAt + Math.round(1000 * Double.parseDouble(query.get("X-Amz-Expires")));
    require(expiresAt > System.currentTimeMillis(), "expired");
    return new Token(token, Set.of(), expiresAt, (String) options.get("accessKey"), signedAt);
  }

  private static void require(boolean condition, String status) {
    if (!condition) throw new IllegalArgumentException(status);
  }

  private static String sha256(String text) throws GeneralSecurityException {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    var mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }
}
