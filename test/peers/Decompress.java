import java.io.*;
import java.nio.ByteBuffer;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.utils.internals.BufferSupplier;

/** Reads length-prefixed inputs with the Java client's decoder for the codec named, and writes what they hold. */
public class Decompress {
  public static void main(String[] args) throws Exception {
    Compression codec = Compression.of(args[0]).build();
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(System.in.readAllBytes()));
    while (in.available() > 0) {
      ByteBuffer input = ByteBuffer.wrap(in.readNBytes(in.readInt()));
      codec.wrapForInput(input, (byte) 2, BufferSupplier.NO_CACHING).transferTo(System.out);
    }
    System.out.flush();
  }
}
