import java.io.FileInputStream;
import java.security.cert.*;
import java.util.*;

/**
 * Usage: ROOT CHAIN... For each chain, prints what Java's PKIX validator says of it when it may use only
 * the CRL addresses in the certificates, and then only the OCSP addresses.
 */
public class CheckRevocation {
  public static void main(String[] files) throws Exception {
    CertificateFactory factory = CertificateFactory.getInstance("X.509");
    X509Certificate root = (X509Certificate) factory.generateCertificate(new FileInputStream(files[0]));

    for (String file : Arrays.copyOfRange(files, 1, files.length)) {
      CertPath path = factory.generateCertPath(new ArrayList<>(factory.generateCertificates(new FileInputStream(file))));
      System.out.println("CRL " + verdict(root, path, true) + ", OCSP " + verdict(root, path, false));
    }
  }

  static String verdict(X509Certificate root, CertPath path, boolean byCrl) throws Exception {
    CertPathValidator validator = CertPathValidator.getInstance("PKIX");
    PKIXRevocationChecker checker = (PKIXRevocationChecker) validator.getRevocationChecker();
    Set<PKIXRevocationChecker.Option> options = EnumSet.of(PKIXRevocationChecker.Option.NO_FALLBACK);
    if (byCrl) options.add(PKIXRevocationChecker.Option.PREFER_CRLS);
    checker.setOptions(options);

    PKIXParameters parameters = new PKIXParameters(Set.of(new TrustAnchor(root, null)));
    parameters.addCertPathChecker(checker);
    try {
      validator.validate(path, parameters);
      return "good";
    } catch (CertPathValidatorException refusal) {
      return refusal.getCause() instanceof CertificateRevokedException revoked
          ? revoked.getRevocationReason().toString()
          : refusal.toString();
    }
  }
}
