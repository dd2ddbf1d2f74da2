// Wrote the CrawlDbs beside it, with the jars of Nutch 1.22, commons-jexl3 and Spark on the class path:
//     java -cp 'nutch-1.22.jar:commons-jexl3-3.1.jar:SPARK/jars/*' WriteCrawlDb.java FOLDER
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.nutch.crawl.CrawlDatum;
import org.apache.nutch.protocol.ProtocolStatus;

public class WriteCrawlDb {
    public static void main(String[] arguments) throws Exception {
        write(arguments[0] + "/none", CompressionType.NONE, DefaultCodec.class);
        write(arguments[0] + "/record", CompressionType.RECORD, DefaultCodec.class);
        write(arguments[0] + "/block", CompressionType.BLOCK, DefaultCodec.class);
        write(arguments[0] + "/gzip", CompressionType.BLOCK, GzipCodec.class);
        write(arguments[0] + "/bzip2", CompressionType.BLOCK, BZip2Codec.class);
        write(arguments[0] + "/snappy", CompressionType.BLOCK, SnappyCodec.class);
    }

    static void write(String folder, CompressionType type, Class<? extends CompressionCodec> codec) throws Exception {
        Configuration conf = new Configuration();
        conf.setInt("io.seqfile.compress.blocksize", 2000);
        conf.setInt("io.compression.codec.snappy.buffersize", 1024);
        try (MapFile.Writer out = new MapFile.Writer(conf, new Path(folder + "/current/part-r-00000"),
                MapFile.Writer.keyClass(Text.class), MapFile.Writer.valueClass(CrawlDatum.class),
                MapFile.Writer.compression(type, ReflectionUtils.newInstance(codec, conf)))) {
            for (int n = 0; n < 36; n++) {
                CrawlDatum datum = new CrawlDatum(1 + n % 9, 86400 * (n + 1), n / 4f);
                datum.setFetchTime(1790000000000L + n * 1000L);
                datum.setModifiedTime(n % 2 == 0 ? 0 : 1780000000000L);
                datum.setRetriesSinceFetch(n % 3);
                if (n % 2 == 1) datum.setSignature(new byte[16]);
                MapWritable data = datum.getMetaData();
                if (n % 9 == 4) data.put(new Text("_pst_"), new ProtocolStatus(ProtocolStatus.MOVED, "https://ferry.test/new"));
                if (n == 2) data.put(new Text("_pst_"), new ProtocolStatus(ProtocolStatus.ROBOTS_DENIED));
                if (n == 1) {
                    data.put(new Text("_pst_"), new ProtocolStatus(ProtocolStatus.SUCCESS, 1770000000000L));
                    data.put(new Text("Content-Type"), new Text("text/html"));
                    data.put(new Text("nutch.protocol.code"), new Text("200"));
                    data.put(new Text("_depth_"), new IntWritable(3));
                    data.put(new Text("_rs_"), new LongWritable(120));
                    data.put(new Text("fixedInterval"), new FloatWritable(3600));
                    data.put(new Text("town"), new Text("K\u00f6ln ".repeat(30)));
                    data.put(new Text("checked"), new BooleanWritable(true));
                    data.put(new Text("weight"), new DoubleWritable(0.5));
                }
                out.append(new Text(String.format("https://ferry.test/%02d/f\u00e4hre", n)), datum);
            }
        }
    }
}
