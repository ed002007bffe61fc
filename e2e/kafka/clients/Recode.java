import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;

/**
 * Decodes messages with the Java client's own classes and encodes them again. Each line in is
 * "KEY VERSION request|response HEX", and each line out is JSON.
 */
public class Recode {
  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split(" ", -1);
      ObjectNode result = json.createObjectNode();
      try {
        recode(ApiMessageType.fromApiKey(Short.parseShort(words[0])), Short.parseShort(words[1]),
            words[2].equals("request"), HexFormat.of().parseHex(words[3]), result);
      } catch (RuntimeException error) {
        result.put("error", error.toString());
      }
      System.out.println(result);
    }
  }

  static void recode(ApiMessageType type, short version, boolean isRequest, byte[] bytes, ObjectNode result)
      throws ReflectiveOperationException {
    result.put("api", type.name);
    result.put("isDropped", version < type.lowestSupportedVersion());
    result.put("headerVersion", isRequest ? type.requestHeaderVersion(version) : type.responseHeaderVersion(version));
    ApiMessage message = isRequest ? type.newRequest() : type.newResponse();
    message.read(new ByteBufferAccessor(ByteBuffer.wrap(bytes)), version);
    ByteBuffer again = MessageUtil.toByteBufferAccessor(message, version).buffer();
    result.put("hex", HexFormat.of().formatHex(MessageUtil.byteBufferToArray(again)));
    Class<?> converter = Class.forName(message.getClass().getName() + "JsonConverter");
    result.set("value", (JsonNode) converter.getMethod("write", message.getClass(), short.class).invoke(null, message, version));
  }
}
