import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import com.fasterxml.jackson.datatype.jdk8.Jdk8Module;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.security.auth.KafkaPrincipal;

/** Answers each line "method argument..." with the result of Java's Admin, as a line of JSON. Its arguments are key=value settings. */
public class JavaAdmin {
  public static void main(String[] settings) throws Exception {
    var config = new Properties();
    for (var setting : settings) config.put(setting.split("=", 2)[0], setting.split("=", 2)[1]);
    var asText = new SimpleModule();
    for (var type : List.of(TopicPartition.class, Uuid.class, KafkaPrincipal.class, Enum.class))
      asText.addSerializer(type, ToStringSerializer.instance);
    var json = new ObjectMapper()
        .registerModules(new Jdk8Module(), asText)
        .setVisibility(PropertyAccessor.ALL, Visibility.NONE)
        .setVisibility(PropertyAccessor.FIELD, Visibility.ANY);
    try (var admin = Admin.create(config); var lines = new BufferedReader(new InputStreamReader(System.in))) {
      for (String line; (line = lines.readLine()) != null; )
        System.out.println(json.writeValueAsString(call(admin, line.split(" ")).get()));
    }
  }

  static KafkaFuture<?> call(Admin admin, String[] words) {
    var name = words.length > 1 ? words[1] : "";
    var names = List.of(name);
    var first = new TopicPartition(name, 0);
    return switch (words[0]) {
      case "listGroups" -> admin.listGroups().all();
      case "describeClassicGroups" -> admin.describeClassicGroups(names).describedGroups().get(name);
      case "describeShareGroups" -> admin.describeShareGroups(names).describedGroups().get(name);
      case "describeStreamsGroups" -> admin.describeStreamsGroups(names).describedGroups().get(name);
      case "listShareGroupOffsets" ->
          admin.listShareGroupOffsets(Map.of(name, new ListShareGroupOffsetsSpec())).partitionsToOffsetInfo(name);
      case "listStreamsGroupOffsets" ->
          admin.listStreamsGroupOffsets(Map.of(name, new ListStreamsGroupOffsetsSpec())).partitionsToOffsetAndMetadata(name);
      case "describeTransactions" -> admin.describeTransactions(names).description(name);
      case "describeProducers" -> admin.describeProducers(List.of(first)).partitionResult(first);
      case "listPartitionReassignments" -> admin.listPartitionReassignments(Set.of(first)).reassignments();
      case "describeLogDirs" -> admin.describeLogDirs(List.of(Integer.valueOf(name))).descriptions().get(Integer.valueOf(name));
      case "describeClientQuotas" -> admin.describeClientQuotas(ClientQuotaFilter.all()).entities()
          .thenApply(found -> found.entrySet().stream().map(each -> List.of(each.getKey().entries(), each.getValue())).toList());
      case "describeUserScramCredentials" -> admin.describeUserScramCredentials(names).description(name);
      case "describeDelegationToken" -> admin.describeDelegationToken().delegationTokens();
      case "describeFeatures" -> admin.describeFeatures().featureMetadata();
      case "describeMetadataQuorum" -> admin.describeMetadataQuorum().quorumInfo();
      case "listConfigResources" -> admin.listConfigResources().all();
      default -> throw new IllegalArgumentException(words[0]);
    };
  }
}
