import java.io.FileInputStream;
import java.security.cert.*;
import java.util.*;

/** For each folder with a tls.crt and a ca.crt, prints OK, or why Java refuses the chain. */
public class Verify {
  public static void main(String[] folders) throws Exception {
    for (String folder : folders) {
      try {
        Set<TrustAnchor> roots = new HashSet<>();
        for (X509Certificate root : read(folder + "/ca.crt")) roots.add(new TrustAnchor(root, null));
        PKIXParameters parameters = new PKIXParameters(roots);
        parameters.setRevocationEnabled(false);
        CertPath path = CertificateFactory.getInstance("X.509").generateCertPath(read(folder + "/tls.crt"));
        CertPathValidator.getInstance("PKIX").validate(path, parameters);
        System.out.println("OK");
      } catch (Exception error) {
        System.out.println(error.toString().replace('\n', ' '));
      }
    }
  }

  static List<X509Certificate> read(String file) throws Exception {
    try (FileInputStream input = new FileInputStream(file)) {
      List<X509Certificate> all = new ArrayList<>();
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(input)) {
        all.add((X509Certificate) each);
      }
      return all;
    }
  }
}
